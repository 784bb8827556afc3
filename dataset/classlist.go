package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/qtool-dev/qtool/dataset/internal/sheet"
	"github.com/qtool-dev/qtool/internal/lists"
)

// ReadClasses reads the names of classes, for [Options.Classes]. The file has a name a line, or is a list or a mapping
// in JSON or YAML. Where each name has a number, the numbers give the order, and a class that they skip has an empty name.
func ReadClasses(file io.Reader) ([]string, error) {
	const mostBytes = 64 << 20
	text, err := io.ReadAll(io.LimitReader(sheet.Text(file), mostBytes))
	if err != nil {
		return nil, err
	}
	lines := lists.Map(strings.Split(strings.TrimRightFunc(string(text), unicode.IsSpace), "\n"), strings.TrimSpace)
	if len(text) == mostBytes || bytes.IndexByte(text, 0) >= 0 || len(lines) == 1 && lines[0] == "" {
		return nil, errNoClassList
	}
	if isStructured(text) {
		return structuredClasses(text)
	}
	if labelMap.Match(text) {
		return nil, errors.New(`this is a label map in protobuf's text form; write a line such as "1 person" for each item`)
	}
	if classes := numberedLines(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Trim(line, "-=,;\t ") == "" })); classes != nil {
		return inOrder(classes)
	}
	if blank := slices.Index(lines, ""); blank >= 0 {
		return nil, fmt.Errorf("line %d is blank; remove it or, if it stands for a class, give that a name", blank+1)
	}
	return lines, nil
}

var errNoClassList = errors.New("not a list of classes; write one name a line, in the order of the model's scores, and save it as UTF-8")

// mostClasses bounds the number of a class. A higher one is a code, not a position.
const mostClasses = 1 << 20

type numberedClass struct {
	number int
	// name is the class without its number, and entry what stands for it in the list.
	name, entry string
}

var (
	numberFirst = regexp.MustCompile(`^"?(\d+)"?(?:\s*[:,;=)]\s*|\s+-\s+|\.?\s+)["']?(.*?)["']?,?$`)
	numberLast  = regexp.MustCompile(`^["']?(.*?)["']?(?:\s*[:,;=]\s*|\s+)(\d+),?$`)
	// brackets begins a list or a mapping, and not a name such as [PAD].
	brackets  = regexp.MustCompile(`^\s*(\[\s*["'{\[\]\d]|\{|\[[^\]\n]*,)`)
	namesKey  = regexp.MustCompile(`(?m)^(` + strings.Join(classKeys, "|") + `):(\s*$|\s+[\[{#])|\A(---\s*)?- `)
	labelMap  = regexp.MustCompile(`(?m)^\s*item\s*:?\s*\{`)
	classKeys = []string{"id2label", "names", "classes", "class_names", "labels", "categories"}
)

func isStructured(text []byte) bool {
	trimmed := bytes.TrimSpace(text)
	if brackets.Match(text) { // A list of characters may begin with a lone bracket.
		return bytes.ContainsAny(trimmed[len(trimmed)-1:], "]},") || bytes.ContainsAny(text, `"`)
	}
	return namesKey.Match(text)
}

// numberedLines reads lines such as "8 Bag" or "Bag,8", perhaps under a header. It returns nil if the numbers are
// more likely a part of the names, as in "30 mph" and "Boeing 747".
func numberedLines(lines []string) []numberedClass {
	for _, form := range []*regexp.Regexp{numberFirst, numberLast} {
		var classes []numberedClass
		numbers, names := map[int]bool{}, map[string]bool{}
		highest := 0
		for _, line := range lines {
			parts := form.FindStringSubmatch(line)
			if parts == nil {
				continue
			}
			digits, class := parts[1], numberedClass{name: parts[2], entry: line}
			if form == numberLast {
				digits, class = parts[2], numberedClass{name: parts[1], entry: parts[1]}
			}
			class.number, _ = strconv.Atoi(digits)
			classes, highest = append(classes, class), max(highest, class.number)
			numbers[class.number], names[class.name] = true, true
		}
		counted := len(numbers) == len(classes) && (highest == len(classes)-1 || highest == len(classes) && !numbers[0])
		above := lines[:len(lines)-len(classes)]
		headed := numbers[0] && len(classes) > 1 && (counted || len(above) == 1) && !slices.ContainsFunc(above, form.MatchString)
		named := 2*len(names) > len(classes) && len(names) > 1
		switch {
		case len(classes) == 0 || len(above) > 0 && !headed:
		case form == numberFirst && (counted || named && highest < mostClasses && (numbers[0] || len(numbers) == len(classes))),
			counted && len(names) == len(classes):
			return classes
		}
	}
	return nil
}

// inOrder puts each class at its number. Numbers that begin at 1 count from there.
func inOrder(classes []numberedClass) ([]string, error) {
	slices.SortStableFunc(classes, func(a, b numberedClass) int { return a.number - b.number })
	first, last := classes[0].number, classes[len(classes)-1].number
	if first < 0 || last >= mostClasses {
		return nil, fmt.Errorf("the classes have the numbers %d to %d; number them by their place among the model's scores", first, last)
	}
	names := make([]string, last+1)
	for i, class := range classes {
		if i > 0 && classes[i-1].number == class.number {
			return nil, fmt.Errorf("%q and %q both have the number %d; give each class its own", classes[i-1].name, class.name, class.number)
		}
		names[class.number] = class.entry
	}
	if strings.Join(names, "") == "" {
		return nil, errNoClassList
	} else if first == 1 {
		names = names[1:]
	}
	return names, nil
}

// structuredClasses reads JSON or YAML, and so also a list or a dict as Python prints it.
func structuredClasses(text []byte) ([]string, error) {
	const mostBytes = 4 << 20
	if len(text) > mostBytes {
		return nil, fmt.Errorf("it is JSON or YAML of over %d bytes; write one name a line", mostBytes)
	}
	var value any
	if json.Unmarshal(text, &value) == nil { // YAML lacks some of JSON's escapes.
		text, _ = yaml.Marshal(value)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return nil, fmt.Errorf("it begins as JSON or YAML, but is neither (%v); mend it, or write one name a line", err) //nolint:errorlint // It may be nil.
	}
	node := document.Content[0]
	if inner := underKey(node, classKeys...); inner != nil && inner.Kind != yaml.ScalarNode {
		node = inner
	}
	var classes []numberedClass
	for i, item := range node.Content {
		key := &yaml.Node{Value: strconv.Itoa(i)}
		switch {
		case node.Kind == yaml.MappingNode && i%2 == 0:
			continue
		case node.Kind == yaml.MappingNode:
			key = node.Content[i-1]
		case underKey(item, "id", "index") != nil:
			key = underKey(item, "id", "index")
		}
		number, err := strconv.Atoi(key.Value)
		if err != nil {
			number, err = strconv.Atoi(item.Value)
			item = key
		}
		name := nameIn(item)
		if err != nil || name == "" {
			return nil, errors.New(`it is JSON or YAML, but no list of classes; write ["cat", "dog"], {"0": "cat", "1": "dog"}, or one name a line`)
		}
		classes = append(classes, numberedClass{number, name, name})
	}
	if classes == nil {
		return nil, errNoClassList
	}
	return inOrder(classes)
}

// underKey gives the value of the first of some keys that a mapping has, or nil.
func underKey(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				return node.Content[i+1]
			}
		}
	}
	return nil
}

// nameIn reads "tench", {"name": "tench"} or ["n01440764", "tench"].
func nameIn(node *yaml.Node) string {
	if name := underKey(node, "name", "label"); name != nil {
		return name.Value
	}
	if node.Kind == yaml.SequenceNode {
		return strings.TrimSpace(strings.Join(lists.Map(node.Content, func(part *yaml.Node) string { return part.Value }), " "))
	}
	return node.Value
}
