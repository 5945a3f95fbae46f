package index

const (
	// ClosedSetting is the only sign of a closed index in its description.
	ClosedSetting = "index.verified_before_close"
	// WriteBlock keeps an index's documents as they are.
	WriteBlock = "index.blocks.write"
	// ReadOnlyBlock keeps an index's mapping, settings and aliases as they are, and its documents too.
	ReadOnlyBlock = "index.blocks.read_only"
)

// IsClosed reports whether the index can be neither read nor written.
func (i *Info) IsClosed() bool { return i.Settings.Text(ClosedSetting) == "true" }
