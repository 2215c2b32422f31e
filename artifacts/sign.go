package artifacts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/sshsig"
	"assay/internal/fault"
)

// Signature is a good signature of a run's manifest.
type Signature struct {
	File        string `json:"file"`
	KeyType     string `json:"key_type"`
	Fingerprint string `json:"fingerprint"`
	// Signer is the key's name among the allowed signers, if it is one of them.
	Signer string `json:"signer,omitempty"`
}

// ErrMismatch is what Sign gives for a run that does not verify.
var ErrMismatch = errors.New("the run does not verify")

// Sign adds a signature of the manifest to a run's folder, in place of any by the same key.
func Sign(dir string, signer ssh.Signer) (Signature, error) {
	f, err := locate(dir)
	if err != nil {
		return Signature{}, err
	}
	if f.packed() {
		return Signature{}, fault.BadInputf(
			"%s is an archive, which is never changed; sign the run's folder, then pack it again", dir)
	}
	v := newVerifier(f)
	v.checkSealed()
	if len(v.Mismatches) > 0 {
		return Signature{}, fmt.Errorf("%w, so it was not signed: %s", ErrMismatch, v.Mismatches[0])
	}
	armoured, err := sshsig.Sign(signer, v.manifestBytes)
	if err != nil {
		return Signature{}, fault.BadInputf("cannot sign with that key: %w", err)
	}
	key := signer.PublicKey()
	sum := sha256.Sum256(key.Marshal())
	name := fmt.Sprintf("%s/%x.sig", signaturesDir, sum[:8])
	if err := f.writeUnsealed(name, armoured); err != nil {
		return Signature{}, fault.BadInputf("cannot write %s: %w", f.path(name), err)
	}
	return Signature{File: name, KeyType: key.Type(), Fingerprint: sshsig.Fingerprint(key)}, nil
}

// writeUnsealed writes through no link, for the run may be a stranger's.
func (f folder) writeUnsealed(name string, content []byte) error {
	if _, err := f.files.List(signaturesDir); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(signaturesDir, 0o777); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

const (
	maxSignatures  = 100
	signatureLimit = 64 << 10
)

// checkSignatures checks every signature. With allowed signers, one of them must have signed.
func (v *verifier) checkSignatures(allowed sshsig.Allowed) {
	names, err := v.folder.files.List(signaturesDir)
	if len(names) > maxSignatures {
		names, err = nil, fmt.Errorf("it holds more than %d files", maxSignatures)
	}
	if err != nil {
		v.unreadable(signaturesDir, err)
	}
	vouched := false
	for _, name := range names {
		if !strings.HasSuffix(name, ".sig") || isClutter(name) {
			v.Note("%s is not a .sig file, and was not checked.", name)
			continue
		}
		armoured, err := v.folder.read(name, signatureLimit)
		if err != nil {
			v.unreadable(name, err)
			continue
		}
		key, err := sshsig.Verify(armoured, v.manifestBytes)
		if err != nil {
			v.Differ(name, "", "%v", err)
			continue
		}
		signer := allowed.Name(key, time.Now())
		vouched = vouched || signer != ""
		v.Signatures = append(v.Signatures, Signature{name, key.Type(), sshsig.Fingerprint(key), signer})
	}
	if allowed != nil && !vouched {
		v.Differ(signaturesDir, "", "none of the allowed signers has signed the run")
	}
}
