package encoder

import (
	"errors"
	"fmt"
	"net/http"

	"assay/engines/internal/reply"
	"assay/internal/kserve"
	"assay/internal/version"
)

const modelVersion = "1"

type object = map[string]any

// Handler implements server.General.
func (e *Engine) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", reply.NoRoute)
	mux.HandleFunc("GET /metrics", e.metrics)
	mux.HandleFunc("GET /v2", answer(serverMetadata))
	mux.HandleFunc("GET /v2/health/live", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v2/health/ready", e.ready)
	mux.HandleFunc("GET /v2/models/stats", answer(e.statistics))
	for _, path := range []string{"/v2/models/{model}", "/v2/models/{model}/versions/{version}"} {
		mux.HandleFunc("GET "+path, e.ofModel(answer(e.metadata)))
		mux.HandleFunc("GET "+path+"/ready", e.ofModel(e.ready))
		mux.HandleFunc("GET "+path+"/config", e.ofModel(answer(e.config)))
		mux.HandleFunc("GET "+path+"/stats", e.ofModel(answer(e.statistics)))
		mux.HandleFunc("POST "+path+"/infer", e.ofModel(e.infer))
	}
	return mux
}

func answer[T any](value func() T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply.JSON(w, http.StatusOK, value()) }
}

func (e *Engine) ofModel(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if version := r.PathValue("version"); r.PathValue("model") != e.name ||
			version != "" && version != modelVersion {
			reply.Error(w, http.StatusNotFound,
				fmt.Errorf("the only model here is %q, version %s", e.name, modelVersion))
			return
		}
		handler(w, r)
	}
}

func (e *Engine) ready(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-e.Broken():
		reply.Error(w, http.StatusBadRequest, errors.New("the back end has failed")) // the protocol's "false"
	default:
	}
}

func serverMetadata() object {
	return object{
		"name": "assay", "version": version.Number,
		"extensions": []string{"binary_tensor_data", "model_configuration", "statistics"},
	}
}

func (e *Engine) metadata() kserve.Metadata {
	return kserve.Metadata{
		Name: e.name, Versions: []string{modelVersion}, Platform: "assay",
		Inputs: []kserve.TensorMetadata{
			{Name: idsInput, Type: kserve.Int64, Shape: []int64{-1, -1}},
			{Name: maskInput, Type: kserve.Int64, Shape: []int64{-1, -1}},
		},
		Outputs: []kserve.TensorMetadata{{
			Name: logitsOutput, Type: kserve.FP32, Shape: []int64{-1, int64(e.shape.Labels)},
		}},
	}
}

// config has the keys of Triton's model configuration.
func (e *Engine) config() object {
	return object{
		"name": e.name, "platform": "assay", "backend": "assay", "max_batch_size": e.policy.MaxBatch,
		"input": []object{
			{"name": idsInput, "data_type": "TYPE_INT64", "dims": []int{-1}, "optional": false},
			{"name": maskInput, "data_type": "TYPE_INT64", "dims": []int{-1}, "optional": true},
		},
		"output":         []object{{"name": logitsOutput, "data_type": "TYPE_FP32", "dims": []int{e.shape.Labels}}},
		"instance_group": []object{{"name": e.name, "kind": e.backend.InstanceKind(), "count": e.limits.Instances}},
		"dynamic_batching": object{
			"preferred_batch_size":         []int{e.policy.MaxBatch},
			"max_queue_delay_microseconds": e.policy.MaxDelay.Microseconds(),
			"default_queue_policy":         object{"max_queue_size": e.policy.MaxQueue},
		},
	}
}
