package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"trino2es/internal/table"
)

func (t *tableApp) getCommand() *cobra.Command {
	return t.withFormat(&cobra.Command{
		Use:   "get TOPIC KEY",
		Short: "Print a key's value; exit 1 if it has none",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			view, err := t.open(command.Context(), args[0])
			if err != nil {
				return err
			}
			key := []byte(args[1])
			value, found, err := view.GetDecoded(command.Context(), key, t.format == "json")
			if err != nil {
				return err
			}
			if !t.json && found {
				_, err = fmt.Fprintf(t.out, "%s\n", value)
				return err
			}
			if t.json {
				entry, err := t.entry(key, value, found)
				if err != nil {
					return err
				}
				if err := t.printJSON(struct {
					tableEntry
					Found bool `json:"found"`
				}{entry, found}); err != nil || found {
					return err
				}
			}
			return fmt.Errorf("topic %q has no key %q", args[0], key)
		},
	})
}

func (t *tableApp) dumpCommand() *cobra.Command {
	return t.withFormat(&cobra.Command{
		Use:   "dump TOPIC",
		Short: "Print every key and value, in key order",
		Long: `Print every key and value, in key order: one pair a line, with a tab between them.
Text with a line break, a tab or other unprintable bytes is quoted; --json is exact.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			view, err := t.open(command.Context(), args[0])
			if err != nil {
				return err
			}
			out := bufio.NewWriter(t.out)
			dump := t.dumpLines
			if t.json {
				dump = t.dumpJSON
			}
			if err := dump(command.Context(), out, view); err != nil {
				return err
			}
			return out.Flush()
		},
	})
}

// each visits a view's entries, with their values decoded, until ctx ends.
func (t *tableApp) each(ctx context.Context, view *table.View, visit func(key, value []byte) error) error {
	return view.Each(func(key, value []byte) error {
		value, err := view.Decode(ctx, value, t.format == "json")
		if err == nil {
			err = visit(key, value)
		}
		return cmp.Or(err, ctx.Err())
	})
}

func (t *tableApp) dumpLines(ctx context.Context, out io.Writer, view *table.View) error {
	return t.each(ctx, view, func(key, value []byte) error {
		_, err := fmt.Fprintf(out, "%s\t%s\n", onOneLine(key), onOneLine(value))
		return err
	})
}

func (t *tableApp) dumpJSON(ctx context.Context, out io.Writer, view *table.View) error {
	if t.format == "json" {
		// A first pass, so that a bad value does not leave half an array on stdout.
		if err := t.each(ctx, view, checkJSONValue); err != nil {
			return err
		}
	}
	t.printed = true
	encoder := jsontext.NewEncoder(out, jsontext.WithIndent("  "))
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	err := t.each(ctx, view, func(key, value []byte) error {
		entry, err := t.entry(key, value, true)
		if err != nil {
			return err
		}
		return json.MarshalEncode(encoder, entry)
	})
	if err != nil {
		return err
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// tableEntry is a pair as --json prints it. Bytes that are not UTF-8 go into the base64 fields.
type tableEntry struct {
	Key         jsontext.Value `json:"key,omitzero"`
	KeyBase64   []byte         `json:"key_base64,omitzero"`
	Value       jsontext.Value `json:"value,omitzero"`
	ValueBase64 []byte         `json:"value_base64,omitzero"`
}

func (t *tableApp) entry(key, value []byte, found bool) (entry tableEntry, err error) {
	entry.Key, entry.KeyBase64 = textOrBytes(key)
	switch {
	case !found:
	case t.format == "json":
		entry.Value = value
		err = checkJSONValue(key, value)
	default:
		entry.Value, entry.ValueBase64 = textOrBytes(value)
	}
	return entry, err
}

func textOrBytes(data []byte) (jsontext.Value, []byte) {
	quoted, err := jsontext.AppendQuote(nil, data)
	if err != nil {
		return nil, data
	}
	return quoted, nil
}

func checkJSONValue(key, value []byte) error {
	if !jsontext.Value(value).IsValid() {
		return fmt.Errorf("the value of key %q is not JSON; correct it, or leave out --format json", key)
	}
	return nil
}

func isPrintable(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, unicode.IsControl)
}

func onOneLine(data []byte) []byte {
	if isPrintable(data) {
		return data
	}
	return strconv.AppendQuote(nil, string(data))
}
