package scrape

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/fault"
	"assay/internal/record"
	"assay/stages/internal/protocol/jsontext"
)

// parseTriton gives record.TritonFields for each version of each model. Through gRPC gateways
// numbers come as strings and zeros are left out, so both are taken.
func parseTriton(document []byte) ([]record.Counter, error) {
	if !jsontext.Valid(document) {
		return nil, errors.New("the reply is not JSON")
	}
	list := gjson.GetBytes(document, "model_stats")
	models := list.Array()
	if !list.IsArray() || len(models) == 0 {
		return nil, errors.New("the reply has no model_stats")
	}
	if len(models)*len(record.TritonFields) > seriesLimit {
		return nil, fault.BadInputf("the server has %d models; give the scrape a model", len(models))
	}
	var rows []record.Counter
	seen := map[string]bool{}
	for _, model := range models {
		name, version := model.Get("name").String(), model.Get("version").String()
		prefix := name + "/" + version + "/"
		if name == "" || strings.Contains(version, "/") || len(prefix) > nameLimit || seen[prefix] {
			return nil, errors.New("an entry of model_stats has no name and version of its own")
		}
		seen[prefix] = true
		for _, field := range record.TritonFields {
			value, ok := tritonField(model, field)
			if !ok {
				return nil, fmt.Errorf("%s is not a count", field)
			}
			rows = append(rows, record.Counter{Series: prefix + field, Value: value})
		}
	}
	return rows, nil
}

func tritonField(model gjson.Result, field string) (sum float64, ok bool) {
	entries := []gjson.Result{model}
	if rest, perBatch := strings.CutPrefix(field, "batch_stats."); perBatch {
		entries, field = model.Get("batch_stats").Array(), rest
	}
	for _, entry := range entries {
		if found := entry.Get(field); found.Exists() {
			count, err := strconv.ParseUint(found.String(), 10, 64)
			if err != nil {
				return 0, false
			}
			sum += float64(count)
		}
	}
	return sum, true
}
