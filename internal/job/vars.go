package job

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"trino2es/internal/textfile"
)

const (
	varsField = "vars"
	// maxFilledBytes bounds the text that vars put into one job, so that a small file cannot make a huge one.
	maxFilledBytes = textfile.MaxBytes
	// maxDoubts bounds the undeclared names of one job that are warned of.
	maxDoubts = 20
	// varName cannot begin with a digit, so ${1} in a regular expression is never a var.
	varName = `[A-Za-z_][A-Za-z0-9_.-]*`
)

var (
	varNamePattern = regexp.MustCompile(`^` + varName + `$`)
	placeholder    = regexp.MustCompile(`\$\{` + varName + `\}`)
)

// varValue is text, a number, a boolean or null, as the schema has it.
type varValue string

// Var is the value that a job was made with.
type Var struct {
	Value string `json:"value"`
	// Given means that it came from the command line, and not from a file.
	Given bool `json:"given,omitzero"`
}

// Vars holds them by name.
type Vars map[string]Var

// checkVars joins the mistakes in what a file has under vars, which may be nil.
func checkVars(vars *node) error {
	if vars == nil || vars.kind == 'n' {
		return nil
	}
	if vars.kind != '{' {
		return Mistakef(varsField, "must be an object, such as {env: staging}")
	}
	if err := checkEntries(varsField, len(vars.members), maxEntries); err != nil {
		return err
	}
	var errs []error
	seen := map[string]bool{}
	for _, m := range vars.members {
		field := below(varsField, m.name)
		errs = append(errs,
			mistakeIf(!varNamePattern.MatchString(m.name), field,
				"will not do as a name; begin with a letter, and go on with letters, digits, dots, dashes and underscores"),
			mistakeIf(m.value.isNested(), field, "must be text, a number, true or false; put it in quotes"),
			mistakeIf(seen[m.name], field, "is given twice; keep one"))
		seen[m.name] = true
	}
	return errors.Join(errs...)
}

// filler puts one job's vars into its texts.
type filler struct {
	declared, used Vars
	// filledBytes counts the values that have been put in.
	filledBytes int
	// undeclared are the names of some placeholders that were left as they are.
	undeclared map[string]bool
}

// newFiller takes the vars that a job's files declare, the job's own last. It reports those that are left with no value.
func newFiller(layers []*layer, given map[string]string) (_ *filler, unset Findings) {
	written := map[string]*node{}
	for _, l := range layers {
		if l.vars == nil {
			continue
		}
		if l.vars.kind == 'n' {
			clear(written)
		}
		for _, m := range l.vars.members {
			written[m.name] = m.value
		}
	}
	f := &filler{declared: Vars{}, used: Vars{}, undeclared: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, isGiven := given[name]
		if !isGiven {
			value = written[name].text()
		}
		if !isGiven && written[name].kind == 'n' {
			mistake := &Mistake{Field: below(varsField, name), Message: fmt.Sprintf("has no value; give it one with --var %s=VALUE", name)}
			unset = append(unset, written[name].from.finding(mistake))
		}
		f.declared[name] = Var{value, isGiven}
	}
	return f, unset
}

func nameIn(placeholder string) string { return placeholder[len("${") : len(placeholder)-len("}")] }

// fill replaces each declared name, and does not look at the values that it has put in. See err.
func (f *filler) fill(text string) string {
	if len(f.declared) == 0 {
		return text
	}
	var filled strings.Builder
	for f.filledBytes <= maxFilledBytes {
		at := placeholder.FindStringIndex(text)
		if at == nil {
			break
		}
		filled.WriteString(text[:at[0]])
		filled.WriteString(f.valueOf(text[at[0]:at[1]]))
		text = text[at[1]:]
	}
	filled.WriteString(text)
	return filled.String()
}

// valueOf returns what takes a placeholder's place, and counts it.
func (f *filler) valueOf(written string) string {
	name := nameIn(written)
	v, declared := f.declared[name]
	if !declared {
		if len(f.undeclared) < maxDoubts {
			f.undeclared[name] = true
		}
		return written
	}
	f.used[name] = v
	f.filledBytes += len(v.Value)
	return v.Value
}

// err is set once the limit is passed, after which fill looks no further.
func (f *filler) err() error {
	return mistakeIf(f.filledBytes > maxFilledBytes, "", "gets more text from its vars than the limit of %d bytes", maxFilledBytes)
}

// fillNode fills the texts of a value that has been parsed already, so that no var can add to its structure.
// The names of a job's fields are no texts, but those within a mapping are. t is what the value is decoded into.
func (f *filler) fillNode(n *node, t reflect.Type) *node {
	switch {
	case len(f.declared) == 0:
		return n
	case n.kind == '"':
		return &node{kind: n.kind, raw: appendQuoted(nil, f.fill(n.text())), from: n.from}
	case !n.isNested():
		return n
	}
	typeOf := memberTypes(t)
	members := slices.Clone(n.members)
	for i, m := range members {
		if !hasFields(t) {
			members[i].name = f.fill(m.name)
		}
		members[i].value = f.fillNode(m.value, typeOf(m.name))
	}
	return n.with(members)
}

// lines returns, for each line of a text once it is filled, the line that it was written on. The text begins on first.
func (f *filler) lines(written string, first int) (lines []int) {
	for i, line := range strings.Split(written, "\n") {
		count := 1
		for _, found := range placeholder.FindAllString(line, -1) {
			count += strings.Count(f.declared[nameIn(found)].Value, "\n")
		}
		lines = append(lines, slices.Repeat([]int{first + i}, count)...)
	}
	return lines
}

// doubts returns warnings of the undeclared placeholders in a job that has vars.
// Declaring a var as its own placeholder, as in "group: ${group}", keeps the text and ends the warning.
func (f *filler) doubts() (doubts []string) {
	names := slices.Sorted(maps.Keys(f.declared))
	for _, name := range slices.Sorted(maps.Keys(f.undeclared)) {
		doubts = append(doubts, fmt.Sprintf("${%s} is not among the job's vars, and stays as it is%s", name, Suggest(name, names)))
	}
	for _, name := range slices.Sorted(maps.Keys(f.used)) {
		isOtherVar := func(found string) bool { return nameIn(found) != name && slices.Contains(names, nameIn(found)) }
		if slices.ContainsFunc(placeholder.FindAllString(f.used[name].Value, maxDoubts), isOtherVar) {
			doubts = append(doubts, fmt.Sprintf("the value of %s names a var, and stays as it is; vars are not filled into vars", name))
		}
	}
	return doubts
}
