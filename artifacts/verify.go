package artifacts

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"assay/artifacts/internal/durable"
	"assay/artifacts/internal/judge"
	"assay/artifacts/internal/sshsig"
	"assay/internal/fault"
	"assay/internal/metric"
	"assay/internal/record"
)

// verifier goes on past a mismatch wherever it safely can,
// so that it names the figure that is off and not only the file.
type verifier struct {
	*Verification
	folder        folder
	manifest      manifest
	manifestBytes []byte
	// intact holds the hashes of the files that have those that the manifest gives them.
	intact  hashes
	lock    *record.Lock
	results *record.Results
	// worded holds the stored texts that were noted for not being today's.
	worded map[string]bool
}

func newVerifier(f folder) *verifier {
	return &verifier{folder: f, intact: hashes{}, worded: map[string]bool{}, Verification: &Verification{
		Verified: true, Mismatches: []Mismatch{}, OnlyReported: []OnlyReported{}, Corrected: []Corrected{},
		Signatures: []Signature{}, Withheld: []string{}, Notes: []string{}, NotProved: notProved,
	}}
}

// Verify checks a run's hashes and signatures, and recomputes its figures from its rows. If
// allowedSigners is not nil, it is the content of such a file of OpenSSH's, and one of them must have
// signed. Whatever is wrong with a run is a mismatch: an error means that there is no run to check.
func Verify(path string, allowedSigners []byte) (*Verification, error) {
	var allowed sshsig.Allowed
	if allowedSigners != nil {
		var err error
		allowed, err = sshsig.ParseAllowed(allowedSigners)
		if err != nil {
			return nil, fault.BadInputf("cannot read the allowed signers: %w", err)
		}
	}
	f, err := locate(path)
	v := newVerifier(f)
	if broken, ok := errors.AsType[damage](err); ok {
		v.unreadable(path, broken)
		return v.Verification, nil
	} else if err != nil {
		return nil, err
	}
	v.checkSealed()
	if v.manifestBytes != nil {
		v.checkSignatures(allowed)
	}
	if !slices.ContainsFunc(v.Signatures, func(s Signature) bool { return s.Signer != "" }) {
		v.NotProved = append(slices.Clone(notProved), "Who made the run, or that nobody changed it and sealed it "+
			"again: compare its id with one from its author, or use --signers.")
	}
	return v.Verification, nil
}

func (v *verifier) unreadable(name string, err error) {
	if broken, ok := errors.AsType[damage](err); ok && broken.name != "" {
		name, err = broken.name, broken.cause
	} else if ok {
		err = broken.cause
	}
	if errors.Is(err, fs.ErrNotExist) {
		v.Differ(name, "", "it is missing")
	} else {
		v.Differ(name, "", "%v", err)
	}
}

// checkSealed checks all that the manifest covers.
func (v *verifier) checkSealed() {
	if !v.readManifest() {
		return
	}
	withheld := v.checkWithheld()
	v.checkHashes(withheld)
	v.checkForStrays()
	if !v.readLock() || !v.readResults() {
		return
	}
	if v.intact[lockFile] != "" && v.intact[figuresFile] != "" {
		v.Run = &Run{
			Dir: v.folder.dir, Packed: v.folder.packed(), ID: v.ID, Lock: v.lock, Results: v.results,
			folder: v.folder, files: v.manifest.Files, withheld: withheld,
			evidence: judge.Gather(v.lock, v.results.Attempts),
		}
	}
	v.checkCarried()
	v.checkEnclosed()
	if version := v.lock.MetricsVersion; version < 1 || version > metric.Version {
		v.Differ(lockFile, "metrics_version", "it is %d, and this assay can recompute only versions 1 to %d", version,
			metric.Version)
		return
	}
	v.compare(lockFile, "judged", v.lock.Judged, metric.Judged(v.lock.Plan), "the plan gives")
	v.checkFigures()
	v.listCorrections()
}

func (v *verifier) readManifest() bool {
	if !v.folder.has(manifestFile) {
		v.Differ(manifestFile, "", "it is missing, so the run is not sealed: it was cut short, or is still under way")
		return false
	}
	content, err := v.folder.read(manifestFile, manifestLimit)
	if err == nil {
		v.manifestBytes, v.ID = content, durable.SumOf(content)
		err = decodeJSON(manifestFile, content, &v.manifest)
	}
	if err != nil {
		v.unreadable(manifestFile, err)
	}
	v.Status = v.manifest.Status
	return err == nil
}

func (v *verifier) checkHashes(withheld map[string]bool) {
	for _, name := range slices.Sorted(maps.Keys(v.manifest.Files)) {
		if withheld[name] {
			continue
		}
		v.Checked.Files++
		sum, err := v.folder.hash(name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && topOf(name) == logsDir:
			v.Differ(name, "", "it is missing; if the run came through git, a .gitignore may have left it out")
		case err != nil:
			v.unreadable(name, err)
		case sum == v.manifest.Files[name]:
			v.intact[name] = sum
		case v.folder.differsInLineEndings(name, v.manifest.Files[name]):
			v.unreadable(name, errLineEndings)
		default:
			v.Differ(name, "", "its SHA-256 is %.16s…, and the manifest has %.16s…", sum, v.manifest.Files[name])
		}
	}
}

func topOf(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

// readSealed decodes a file even if its hash is off.
// What checkHashes and checkForStrays have said of it is not said again.
func (v *verifier) readSealed(name string, limit int64, into any) (content []byte) {
	_, listed := v.manifest.Files[name]
	content, err := v.folder.read(name, limit)
	if err != nil && listed && v.intact[name] == "" {
		return nil
	} else if err == nil {
		err = decodeJSON(name, content, into)
	}
	if err != nil {
		v.unreadable(name, err)
		return nil
	}
	return content
}

func (v *verifier) readLock() bool {
	v.lock = &record.Lock{}
	content := v.readSealed(lockFile, lockLimit, v.lock)
	if content == nil {
		return false
	}
	if err := checkPlan(v.lock.Plan); err != nil {
		v.unreadable(lockFile, err)
		return false
	}
	if digest, err := v.lock.Plan.Digest(); (err != nil || digest != v.lock.PlanSHA256) &&
		digestAsStored(content) != v.lock.PlanSHA256 {
		v.Differ(lockFile, "plan_sha256", "it is not the digest of the plan beside it")
	}
	if v.manifest.MetricsVersion != v.lock.MetricsVersion {
		v.Differ(manifestFile, "metrics_version", "it is %d, and the lock's is %d", v.manifest.MetricsVersion,
			v.lock.MetricsVersion)
	}
	return true
}

// digestAsStored is the digest of a lock's plan as another build of assay, with other fields, encoded it.
func digestAsStored(lock []byte) string {
	var stored struct {
		Plan json.RawMessage `json:"plan"`
	}
	var compact, escaped bytes.Buffer
	if json.Unmarshal(lock, &stored) != nil || json.Compact(&compact, stored.Plan) != nil {
		return ""
	}
	json.HTMLEscape(&escaped, compact.Bytes())
	return durable.SumOf(escaped.Bytes())
}

func (v *verifier) readResults() bool {
	v.results = &record.Results{}
	if v.readSealed(figuresFile, figuresLimit(v.lock.Plan, v.intact), v.results) == nil {
		return false
	}
	if v.results.Status != v.manifest.Status {
		v.Differ(manifestFile, "status", "it is %q, and that of %s is %q", v.manifest.Status, figuresFile,
			v.results.Status)
	}
	err := checkResults(v.lock.Plan, v.results, v.results.Status)
	if err != nil {
		v.unreadable(figuresFile, err)
	}
	return err == nil
}

// checkCarried holds the run's copy of the pipeline to the lock.
func (v *verifier) checkCarried() {
	run, pinned := Run{folder: v.folder, files: v.manifest.Files}, map[string]bool{}
	for _, file := range v.lock.Plan.Files {
		name, carried := run.carriedAs(file)
		sum, listed := v.manifest.Files[name]
		pinned[name] = true
		switch {
		case !carried && v.folder.has(enclosedAs(file)):
		case !carried:
			v.Note("%s is pinned by its hash, and is not in the run.", file.Path)
		case !listed && !v.folder.has(name):
			v.Differ(name, "", "it is missing, and the lock names it as a %s", file.Role)
		case listed && sum != file.SHA256:
			v.Differ(name, "", "it is not the file that the lock pins")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.manifest.Files)) {
		if topOf(name) == pipelineDir && !pinned[name] && !isClutter(name) {
			v.Differ(name, "", "the lock does not name it")
		}
	}
}
