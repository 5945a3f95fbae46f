package tree

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML parser cannot be stopped once it has begun, so its cost is bounded from the text.
const (
	// MaxSigns bounds the signs that can begin a value, each of which costs up to 400 bytes.
	MaxSigns = 120_000
	// maxComments is lower, as a comment costs twice that.
	maxComments = 20_000
	// maxCommentSteps bounds comments times indentation: at the end of each level of indentation,
	// the parser goes through the comments before it.
	maxCommentSteps = 10_000_000
	// maxParserDepth is where the parser gives up by itself.
	maxParserDepth = 10_000
)

// The parser copies a %TAG directive's prefix into every value that uses it.
var tagDirective = regexp.MustCompile(`%TAG[ \t]+!`)

// ParseYAML returns the roots of the first two documents in UTF-8 text that are not empty.
// Its errors are *Error, or the YAML library's for text that is not YAML.
func ParseYAML(text string) (roots []*yaml.Node, err error) {
	if err := checkCost(text); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for len(roots) < 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			root.Line = document.Line // that of the ---, if there is one
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func checkCost(text string) error {
	if signs := countSigns(text); signs > MaxSigns {
		return errorf(0, `has %d of the signs , : ? [ { and "- "; the limit for YAML is %d, so put long text in a file of its own`, signs, MaxSigns)
	}
	comments := countComments(text)
	if comments > maxComments {
		return errorf(0, "has %d comments, counting each # in quoted text as one; the limit is %d", comments, maxComments)
	}
	if width := widestIndent(text); comments*min(width, maxParserDepth) > maxCommentSteps {
		return errorf(0, "has %d comments and is indented by up to %d; the limit for the two multiplied is %d", comments, width, maxCommentSteps)
	}
	if at := tagDirective.FindStringIndex(text); at != nil {
		return errorf(strings.Count(text[:at[0]], "\n")+1, "has a %%TAG directive, which is not supported; take it out")
	}
	return nil
}

// countSigns counts what can begin a value, even inside quotes, which only the parser can find.
func countSigns(text string) (signs int) {
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '?', '[', '{':
			signs++
		case '-': // it begins an item only before a space or a line break, and some breaks are not ASCII
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				signs++
			}
		}
	}
	return signs
}

// countComments takes a row of # as one, and likewise a block of lines that begin with #.
func countComments(text string) (comments int) {
	inBlock := false
	for line := range strings.Lines(text) {
		for i := range len(line) {
			continues := (i == 0 && inBlock) || (i > 0 && line[i-1] == '#')
			if line[i] == '#' && !continues {
				comments++
			}
		}
		inBlock = line[0] == '#'
	}
	return comments
}

// widestIndent returns the longest run of the characters that can indent a value, as in "  - - a".
func widestIndent(text string) (widest int) {
	width := 0
	for i := range len(text) {
		if width++; strings.IndexByte(" \t-?:", text[i]) < 0 {
			width = 0
		}
		widest = max(widest, width)
	}
	return widest
}
