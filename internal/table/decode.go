package table

import (
	"cmp"
	"context"

	"trino2es/internal/fault"
	"trino2es/internal/registry"
)

const setRegistry = "set KAFKA_SCHEMA_REGISTRY_URL, or the connection's schema_registry_url"

func (v *View) keySubject() string   { return v.topic.name + "-key" }
func (v *View) valueSubject() string { return v.topic.name + "-value" }

// decodeKeys replaces an update's framed keys with the text by which they are looked up. The text is the same
// under every version of the key's schema, so the later record wins. A key that cannot be read stays as it is.
func (v *View) decodeKeys(ctx context.Context, u *update) error {
	if !v.topic.conn.decodesKeys() {
		return nil
	}
	for _, r := range u.latest {
		if !registry.IsFramed(r.Key) {
			continue
		}
		id := registry.SchemaID(r.Key)
		known, err := v.registry.Reads(ctx, v.keySubject(), id)
		var key []byte
		if known {
			key, err = v.registry.JSON(ctx, v.keySubject(), r.Key)
		} else {
			u.unknownSchemas = append(u.unknownSchemas, id)
		}
		if err != nil {
			return err
		}
		if key != nil {
			// Under another schema version the same key has other bytes, and so may be in another partition.
			r.Key = registry.Key(key)
			u.misplaced = true
		}
	}
	u.latest = latestOf(u.latest)
	return nil
}

// maxUnknownSchemas bounds the ids that a store remembers, as other binary keys can look framed with any id.
const maxUnknownSchemas = 20

// validateKeys returns an outdated error once the registry has a schema that it lacked when some keys were stored.
func (v *View) validateKeys(ctx context.Context) error {
	for _, id := range v.store.state.UnknownSchemas {
		if known, err := v.registry.Reads(ctx, v.keySubject(), id); known || err != nil {
			return cmp.Or(err, error(outdated("the registry now has the schema of some of its keys")))
		}
	}
	return nil
}

// Decode turns a framed value into JSON or, unless asJSON, a string into its text. It leaves alone a value that
// is not framed, or that cannot be read.
func (v *View) Decode(ctx context.Context, value []byte, asJSON bool) ([]byte, error) {
	if v.registry == nil || !registry.IsFramed(value) {
		return value, nil
	}
	switch decoded, err := v.registry.JSON(ctx, v.valueSubject(), value); {
	case decoded == nil:
		return value, err
	case asJSON:
		return decoded, nil
	default:
		return registry.Text(decoded), nil
	}
}

// GetDecoded is Get and Decode. It fails on a framed value if there is no registry to read it by.
func (v *View) GetDecoded(ctx context.Context, key []byte, asJSON bool) (value []byte, found bool, err error) {
	value, found, err = v.Get(key)
	if v.registry == nil && registry.IsFramed(value) {
		return nil, false, fault.Permanentf("the values of topic %q were written for a schema registry; %s", v.topic.name, setRegistry)
	}
	if isGlued(value) {
		return nil, false, v.refuseGlue("values")
	}
	if found {
		value, err = v.Decode(ctx, value, asJSON)
	}
	return value, found, err
}

// refuseUnframed keeps plain bytes out of a topic whose consumers expect a registry's framing.
func (c Connection) refuseUnframed(ctx context.Context, topic string, parts ...string) error {
	if c.Registry.URL == "" {
		return nil
	}
	r, err := registry.Open(c.Registry)
	for _, part := range parts {
		governed := false
		if err == nil {
			governed, err = r.HasSubject(ctx, topic+"-"+part)
		}
		if governed {
			return fault.Permanentf("the schema registry has a schema for each %s of topic %q, and trino2es writes only plain bytes; "+
				"use the topic's own producer", part, topic)
		}
	}
	return err
}
