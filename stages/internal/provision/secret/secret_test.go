package secret

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"assay/internal/plan"
)

func TestAStreamIsMaskedHoweverItIsDivided(t *testing.T) {
	scrubber := For(&plan.Plan{
		Secrets: []string{"p&ss \"word\"", "key", "key-longer", ""},
		Cells: []plan.Cell{{Request: plan.Request{HTTPCall: plan.HTTPCall{Headers: map[string]plan.Text{
			"Authorization": plan.NewText("Basic dXNlcjprZXk=", "key"), "Accept": plan.NewText("kept"),
		}}}}},
	})
	const (
		text = `kkey key-longer key-long ?q=p%26ss+%22word%22 dXNlcjprZXk= kept ke`
		want = `k(sensitive) (sensitive) (sensitive)-long ?q=(sensitive) (sensitive) kept ke`
	)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var out bytes.Buffer
		writer := scrubber.Writer(&out)
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 1+int(seed)))
			if _, err := writer.Write([]byte(rest[:n])); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		if err := writer.Close(); err != nil || out.String() != want {
			t.Fatalf("seed %d: %q, %v", seed, out.String(), err)
		}
	}
}

func TestASecretIsMaskedAsOtherProgramsSpellIt(t *testing.T) {
	scrubber := For(&plan.Plan{Secrets: []string{`a&b"c`, "Authorization: Basic bWU6YSZiImM="}})
	for _, text := range []string{`a\u0026b\"c`, `a&b\"c`, "bWU6YSZiImM="} {
		if got := scrubber.String(text); got != mask {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestInheritedCredentialsAreMaskedAndCommonValuesAreNot(t *testing.T) {
	for name, value := range map[string]string{
		"HF_TOKEN": "made/up+" + "token9", "HTTPS_PROXY": "http://me:" + "made-up-pw1@proxy.invalid",
		"VLLM_API_KEY": "EMPTY", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "TOKENIZERS_PARALLELISM": "false",
		"HF_TOKEN_PATH": "/run/hf",
	} {
		t.Setenv(name, value)
	}
	const kept = " EMPTY 1 false /run/hf"
	got := For(&plan.Plan{}).String(`made/up+token9 made\/up+token9 made-up-pw1` + kept)
	if want := mask + " " + mask + " " + mask + kept; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
