package credential

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// draw makes up a key, so that none stands in the sources.
func draw(random *rand.Rand, alphabet string, length int) string {
	key := make([]byte, length)
	for i := range key {
		key[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(key)
}

const (
	hex     = "0123456789abcdef"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func has(found []Found, value string) bool {
	return slices.ContainsFunc(found, func(f Found) bool { return f.Value == value })
}

func TestNamesOfCredentialsAreToldFromTheWordsOfTheField(t *testing.T) {
	for want, names := range map[role]string{
		certain: `Authorization Proxy-Authorization x-api-key x-goog-api-key Ocp-Apim-Subscription-Key --api-key
		--hf-token
			--admin-api-key HF_TOKEN HUGGING_FACE_HUB_TOKEN VLLM_API_KEY AWS_SECRET_ACCESS_KEY LITELLM_MASTER_KEY
			PGPASSWORD
			api_keys apiKey accessToken client_secret token API_KEY_2`,
		doubtful: "key --key GROQ_KEY sig auth",
		ordinary: `max_tokens --tokenizer TOKENIZERS_PARALLELISM --max-num-batched-tokens ssh_key --ssl-keyfile
		--api-key-file
			HF_TOKEN_PATH eos_token pad_token_id stop_token_ids time_to_first_token joules_per_token prompt_cache_key
			Idempotency-Key SSH_AUTH_SOCK tokens sweep_key author monkey --tokenizer-mode`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := roleOf(name); got != want {
				t.Errorf("%s has the role %d, want %d", name, got, want)
			}
		}
	}
}

func TestPlaceholdersPathsAndReferencesAreNoCredentials(t *testing.T) {
	for value := range strings.FieldsSeq(
		`EMPTY 1 none None 131072 token-abc123 sk-1234 sk-no-key-required not-needed lm-studio
		ollama YOUR_API_KEY <your-key> $HF_TOKEN ${input.id} ~/.ssh/id_ed25519 /run/secrets/hf certs/tls.key
		sk-xxxxxxxx <|eot_id|>`) {
		if found := InValue("api_key", value, InText); found != nil {
			t.Errorf("%s is taken for %v", value, found)
		}
	}
}

func TestAKeyIsFoundInEveryPlace(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, key := range []string{draw(random, hex, 32), draw(random, letters+hex, 24)} {
			for _, place := range []string{
				"vllm serve m --api-key %s --port 1", "--api-key=%s", `["--api-key", "%s"]`,
				`{"api_keys": ["%s"]}`, `key="%s"`,
				"curl --user=me:%s", "curl -u 'me:%s' x", "SSHPASS=%s",
				"export HF_TOKEN=%s", "--env=HF_TOKEN=%s", `os.environ["HF_TOKEN"] = '%s'`, "/v1?a=1&api_key=%s&b=2",
				"/v1?key=%s",
				"-H 'Authorization: Bearer %s'", "redis://:%s@host", "https://%s@host/repo", `"{\"password\":\"%s\"}"`,
				"token: %s\n", "Cookie: a=b; id=%s", "ServerArgs(port=1, api_key='%s', x=None)",
				"args: {'api_key': ['%s']}",
			} {
				if text := fmt.Sprintf(place, key); !has(Keys(text), key) || !has(InText(text), key) {
					t.Errorf("seed %d: nothing found in %s", seed, text)
				}
			}
		}
	}
}

func TestAKeyOfAKnownShapeIsFoundAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, key := range []string{
		"hf" + "_" + draw(random, letters, 34), "ghp" + "_" + draw(random, letters+hex, 36),
		"sk" + "-" + draw(random, hex, 32),
		"AK" + "IA" + draw(random, "ABCDEFGHJKLMNP234567", 16), "AI" + "za" + draw(random, letters+hex, 35),
	} {
		if !has(Keys("logged in with "+key+" at noon"), key) {
			t.Errorf("%s is not found", key)
		}
	}
	for _, r := range rules() {
		r.pattern()
	}
}

func TestOrdinaryTextHoldsNoCredential(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, text := range []string{
		"client = OpenAI(api_key=args.api_key)", "token = tokenizer.decode(ids)",
		`headers = {"Authorization": f"Bearer {key}"}`,
		"Pass --api-key whenever the server wants a Bearer token.", `--api-key "$KEY" --max-num-batched-tokens 131072`,
		"ssh://deploy@gpu-1", `{"eos_token": "endoftext", "key": "request_rate"}`, "/get?key=user1234",
		"--revision " + draw(random, hex, 40),
		"Received request cmpl-" + draw(random, hex, 32) + ": max_tokens=128", "--tokenizer Qwen/Qwen2.5-7B-Instruct",
		"Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("user:test")),
		"models/sk-learn-Llama3-70B-Instruct",
	} {
		if found := InText(text); found != nil {
			t.Errorf("%s holds %v", text, found)
		}
	}
}
