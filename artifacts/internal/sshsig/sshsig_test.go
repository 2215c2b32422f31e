package sshsig

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func seeded(seed byte) ssh.Signer {
	return must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize))))
}

func TestASignatureHoldsForItsMessageAlone(t *testing.T) {
	for _, signer := range []ssh.Signer{
		seeded(1),
		must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))),
		must(ssh.NewSignerFromKey(must(rsa.GenerateKey(rand.Reader, 2048)))),
	} {
		armoured := must(Sign(signer, []byte("manifest")))
		if key, err := Verify(armoured, []byte("manifest")); err != nil || !same(key, signer.PublicKey()) {
			t.Errorf("%s: %v", signer.PublicKey().Type(), err)
		}
		if _, err := Verify(armoured, []byte("manifest ")); err == nil {
			t.Errorf("%s: it holds for another message", signer.PublicKey().Type())
		}
	}
}

func TestNoChangedOrCutSignatureHolds(t *testing.T) {
	block, _ := pem.Decode(must(Sign(seeded(1), []byte("manifest"))))
	for at := range block.Bytes {
		flipped := slices.Clone(block.Bytes)
		flipped[at] ^= 0x10
		for _, content := range [][]byte{flipped, block.Bytes[:at]} {
			if _, err := Verify(pem.EncodeToMemory(&pem.Block{Type: armour, Bytes: content}),
				[]byte("manifest")); err == nil {
				t.Errorf("it holds with byte %d damaged", at)
			}
		}
	}
}

func TestAllowedSignersAreHeldToTheirOptions(t *testing.T) {
	ada, authority := seeded(1).PublicKey(), seeded(2)
	certify := func(kind uint32, before uint64) ssh.PublicKey {
		certificate := &ssh.Certificate{
			Key: ada, CertType: kind, ValidPrincipals: []string{"ada@lab"}, ValidBefore: before,
		}
		if err := certificate.SignCert(rand.Reader, authority); err != nil {
			t.Fatal(err)
		}
		return certificate
	}
	format := strings.NewReplacer("ADA", string(ssh.MarshalAuthorizedKey(ada)), "CA",
		string(ssh.MarshalAuthorizedKey(authority.PublicKey())))
	for _, c := range []struct {
		file string
		key  ssh.PublicKey
		want string
	}{
		{"# who\r\n\r\nbob CA ada ADA", ada, "ada"},
		{`"ada l" namespaces="git,as*" ADA`, ada, "ada l"},
		{"bob CA", ada, ""},
		{`ada namespaces="git" ADA`, ada, ""},
		{`ada namespaces="*,!assay" ADA`, ada, ""},
		{`ada valid-after="20260101",valid-before="202701010000Z" ADA`, ada, "ada"},
		{`ada valid-before="20260101" ADA`, ada, ""},
		{`ada valid-after="20270101" ADA`, ada, ""},
		{"ada cert-authority ADA", ada, ""},
		{"*@lab cert-authority CA", certify(ssh.UserCert, ssh.CertTimeInfinity), "ada@lab"},
		{"*@lab CA", certify(ssh.UserCert, ssh.CertTimeInfinity), ""},
		{"*@home cert-authority CA", certify(ssh.UserCert, ssh.CertTimeInfinity), ""},
		{"*@lab cert-authority CA", certify(ssh.HostCert, ssh.CertTimeInfinity), ""},
		{"*@lab cert-authority CA", certify(ssh.UserCert, 1), ""},
	} {
		if got := must(ParseAllowed([]byte(format.Replace(c.file)))).Name(c.key,
			time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
	for file, cause := range map[string]string{
		"": "no signer", "\nADA": "line 2: it needs a name", "ada restrict ADA": "unknown",
		`ada valid-after="soon" ADA`: "not a time",
	} {
		if _, err := ParseAllowed([]byte(format.Replace(file))); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", file, err, cause)
		}
	}
}
