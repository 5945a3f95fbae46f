package job

// LogstashID gives documents the ids that a Logstash pipeline gave them.
type LogstashID struct {
	// These are the options of the fingerprint filter.
	Method               string `json:"method,omitzero"`
	Source               Names  `json:"source,omitzero"`
	ConcatenateSources   bool   `json:"concatenate_sources,omitzero"`
	ConcatenateAllFields bool   `json:"concatenate_all_fields,omitzero"`
	Base64Encode         bool   `json:"base64encode,omitzero"`
	// KeyEnv names the worker's environment variable that holds the HMAC key.
	KeyEnv string `json:"key_env,omitzero"`

	// DocumentID is the output's document_id, such as "%{chain}-%{on_date}".
	DocumentID string `json:"document_id,omitzero"`

	LogstashRuntime
}

// LogstashShape gives documents the form that Logstash gave them.
type LogstashShape struct {
	LogstashRuntime
}

// LogstashRuntime is what decided how a Logstash process read and printed times.
type LogstashRuntime struct {
	// JVMTimeZone is where dates began. Empty is UTC.
	JVMTimeZone string `json:"jvm_time_zone,omitzero"`
	// Version is Logstash's. Empty is 8.4 or later.
	Version Scalar `json:"version,omitzero"`
}

func (id *LogstashID) validate() error { return nil }

func (s *LogstashShape) validate() error { return nil }
