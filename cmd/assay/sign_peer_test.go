//go:build peers

package main

import (
	"os"
	"strings"
	"testing"
)

func TestPeerSSHKeygenAndAssayAcceptEachOthersSignatures(t *testing.T) {
	l := storedRun(t)
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		l.start("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", kind).exits(0)
		l.write("allowed", `ada@lab namespaces="assay" `+l.read(kind+".pub"))
		fingerprint := strings.Fields(l.start("ssh-keygen", "-l", "-f", kind+".pub").exits(0))[1]

		signing := l.start("assay", "sign", "run", "--key", kind)
		signing.exits(0)
		signature := strings.TrimSpace(signing.stdout.String())
		l.contains(l.start("sh", "-c",
			`ssh-keygen -Y verify -f allowed -I ada@lab -n assay -s "$0" < run/manifest.json`, signature).exits(0),
			"Good", fingerprint)

		l.check(os.Remove(l.path(signature)))
		for namespace, code := range map[string]int{"assay": 0, "git": 1} {
			l.start("sh", "-c", `ssh-keygen -Y sign -f "$0" -n "$1" < run/manifest.json > run/signatures/theirs.sig`,
				kind, namespace).exits(0)
			l.contains(l.verify(code, "run", "--signers", "allowed"),
				[]string{fingerprint + " (ada@lab)", `the namespace "git"`}[code])
		}
	}
}
