package engine

// Gateway describes the entry point of a fleet.
func Gateway() Kind { return gateway }

var gateway = Kind{
	Name:    "gateway",
	Summary: "an entry point whose workers score texts and send some of their chunks to an encoder",
	Settings: []Setting{
		{Name: "encoder", Type: Address, Doc: "the address of the encoder, or of any KServe v2 server"},
		{Name: "encoder_model", Type: Name, Default: "encoder", Doc: "the model to ask there"},
		{
			Name: "model", Type: Model, Default: "synthetic:tiny", Choices: encoderShapes,
			Doc: "the encoder's model, of which only the vocabulary and labels are read; " +
				"all synthetic shapes share theirs",
		},
		{
			Name: "tokens", Type: Int, Default: "256", Min: 3, Max: 8192,
			Doc: "the length of a chunk, its two special tokens and its padding included",
		},
		{
			Name: "workers", Type: Int, Default: "3", Min: 1, Max: 4096,
			Doc: "workers, each occupied until its request is wholly done",
		},
		{Name: "outstanding", Type: Int, Default: "1", Min: 1, Max: 64, Doc: "submissions that a worker may have open"},
		{
			Name: "promote", Type: Share, Default: "0.25",
			Doc: "about what share of chunks the first stage sends to the encoder",
		},
		{
			Name: "cache", Type: Int, Default: "100000", Min: 0, Max: 1 << 26,
			Doc: "entries in the cache; 0 turns it off",
		},
		{
			Name: "max_queue", Type: Int, Default: "4096", Min: 1, Max: 1 << 20,
			Doc: "jobs that may wait for a worker; further ones get 503",
		},
		{
			Name: "max_finished", Type: Int, Default: "65536", Min: 1, Max: 1 << 24,
			Doc: "finished jobs that are kept; those already fetched are forgotten first",
		},
		{Name: "encoder_timeout", Type: Duration, Default: "10s", Doc: "after it, a reply is degraded"},
		{Name: "token", Type: Secret, Doc: "the bearer token that requests must carry; by default none"},
	},
}
