package job

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trino2es/internal/sqltype"
)

// SecretPrefix begins the name of every variable that a job may read from a worker's environment.
const SecretPrefix = "TRINO2ES_SECRET_"

// FingerprintMethods are the methods of Logstash's fingerprint filter that can be reproduced.
var FingerprintMethods = []string{"MURMUR3", "MURMUR3_128", "MD5", "SHA1", "SHA256", "SHA384", "SHA512"}

var (
	secretName     = regexp.MustCompile(`^` + SecretPrefix + `\w+$`)
	releasePattern = regexp.MustCompile(`^(\d{1,3})(?:\.(\d{1,3}|x))?(?:\.(\d{1,3}|x))?$`)
)

// LogstashID gives documents the ids that a Logstash pipeline gave them.
type LogstashID struct {
	// These are the options of the fingerprint filter. An empty Method is SHA1.
	Method               string `json:"method,omitzero"`
	Source               Names  `json:"source,omitzero"`
	ConcatenateSources   bool   `json:"concatenate_sources,omitzero"`
	ConcatenateAllFields bool   `json:"concatenate_all_fields,omitzero"`
	Base64Encode         bool   `json:"base64encode,omitzero"`
	// KeyEnv names the worker's environment variable that holds the HMAC key.
	KeyEnv string `json:"key_env,omitzero"`
	// Target is what DocumentID calls the fingerprint. Empty is "fingerprint".
	Target string `json:"target,omitzero"`

	// DocumentID is the output's document_id, such as "%{chain}-%{on_date}". Empty is the fingerprint.
	DocumentID string `json:"document_id,omitzero"`
	// Columns maps a field to its column, where their names differ. An empty name means that the field has no column.
	Columns map[string]string `json:"columns,omitzero"`
	// AddField gives the format of a source that a mutate filter made, such as "%{chain}:%{on_date}".
	AddField map[string]string `json:"add_field,omitzero"`

	LogstashRuntime
}

// HasFingerprint reports whether the id has a hash in it.
func (id *LogstashID) HasFingerprint() bool { return len(id.Source) > 0 || id.ConcatenateAllFields }

// LogstashShape gives documents the form that Logstash gave them.
type LogstashShape struct {
	// RemoveField lists @timestamp, @version and the columns that stay out of documents.
	RemoveField Names `json:"remove_field,omitzero"`
	// Rename maps columns to field names.
	Rename map[string]string `json:"rename,omitzero"`
	// JSON lists the json columns that are written as values. Logstash wrote the others as text.
	JSON Names `json:"json,omitzero"`
	// IDField is a field that repeats the document's id, such as fingerprint or [event][hash].
	IDField string `json:"id_field,omitzero"`

	// What is left empty here is taken from the job's Logstash id.
	LogstashRuntime
}

// LogstashRuntime is what decided how a Logstash process named, read and printed values.
type LogstashRuntime struct {
	// JVMTimeZone is the zone whose midnight a date stood for. Empty is UTC.
	JVMTimeZone string `json:"jvm_time_zone,omitzero"`
	// JDBCDefaultTimezone is the zone in which timestamps with no zone were read. Empty is JVMTimeZone.
	JDBCDefaultTimezone string `json:"jdbc_default_timezone,omitzero"`
	// Version is Logstash's. Empty is 8.4 to 9.3.
	Version Scalar `json:"version,omitzero"`
	// JDK is the major version of Java, whose digits for some doubles changed in 19. Zero is 17.
	JDK int `json:"jdk,omitzero"`
	// LowercaseColumnNames is true when nil.
	LowercaseColumnNames *bool `json:"lowercase_column_names,omitzero"`
}

// Or fills what r leaves empty from other.
func (r LogstashRuntime) Or(other LogstashRuntime) LogstashRuntime {
	return LogstashRuntime{
		JVMTimeZone:          cmp.Or(r.JVMTimeZone, other.JVMTimeZone),
		JDBCDefaultTimezone:  cmp.Or(r.JDBCDefaultTimezone, other.JDBCDefaultTimezone),
		Version:              cmp.Or(r.Version, other.Version),
		JDK:                  cmp.Or(r.JDK, other.JDK),
		LowercaseColumnNames: cmp.Or(r.LowercaseColumnNames, other.LowercaseColumnNames),
	}
}

// Before reports whether Logstash was older than a release.
func (r LogstashRuntime) Before(major, minor, patch int) bool {
	release := []int{8, 4, 0}
	if parts := releasePattern.FindStringSubmatch(string(r.Version)); parts != nil && r.Version != "8" && r.Version != "8.x" {
		for i := range release {
			release[i], _ = strconv.Atoi(parts[i+1]) // a part that is absent or x is zero
		}
	}
	return slices.Compare(release, []int{major, minor, patch}) < 0
}

// Validate joins the *Mistake of each field under the given one.
func (r LogstashRuntime) Validate(field string) error {
	_, jvmZone := sqltype.LoadZone(r.JVMTimeZone)
	_, jdbcZone := sqltype.LoadZone(r.JDBCDefaultTimezone)
	return errors.Join(
		inField(field+".jvm_time_zone", jvmZone),
		inField(field+".jdbc_default_timezone", jdbcZone),
		mistakeIf(r.Version != "" && (!releasePattern.MatchString(string(r.Version)) || r.Before(7, 0, 0)),
			field+".version", "%q is not a version of Logstash from 7 on; write it like 7.17 or 8.3.2", string(r.Version)),
		mistakeIf(r.JDK != 0 && r.JDK < 8, field+".jdk", "must be a major version of Java, such as 17 or 21"),
	)
}

func (id *LogstashID) validate() error {
	method := strings.ToUpper(id.Method)
	return errors.Join(
		mistakeIf(!id.HasFingerprint() && (id.DocumentID == "" || id.Method != ""),
			"id.logstash", "needs the fingerprint filter's source or concatenate_all_fields, or only a document_id"),
		mistakeIf(method != "" && !slices.Contains(FingerprintMethods, method),
			"id.logstash.method", "%q cannot be reproduced; the methods are %s", id.Method, strings.Join(FingerprintMethods, ", ")),
		// The value is not quoted back: it may be the key itself.
		mistakeIf(id.KeyEnv != "" && !secretName.MatchString(id.KeyEnv),
			"id.logstash.key_env",
			"must be the name of a variable that begins with %s; set it to the key where the worker runs", SecretPrefix),
		id.Validate("id.logstash"),
	)
}

func (s *LogstashShape) validate() error {
	var errs []error
	for _, column := range slices.Sorted(maps.Keys(s.Rename)) {
		errs = append(errs, mistakeIf(s.Rename[column] == "", "logstash.rename",
			"gives %q no name; to leave a column out, list it in remove_field", column))
	}
	return errors.Join(append(errs, s.Validate("logstash"))...)
}
