package quantize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qtool-dev/qtool/internal/suggest"
)

const (
	// recipeVersion is that of a recipe with decisions. One without is written as version 1, which every release reads.
	recipeVersion  = 2
	maxRecipeBytes = 4 << 20
	// maxRecipeKeys bounds one mapping, in which the decoder compares every two keys.
	maxRecipeKeys = 1000
)

type recipeFile struct {
	Version int `yaml:"version"`
	Recipe  `yaml:",inline"`
}

// ReadRecipe reads a recipe from a YAML or JSON file. Its errors name the file.
func ReadRecipe(path string) (Recipe, error) {
	file, err := os.Open(path)
	if err != nil {
		return Recipe{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxRecipeBytes+1))
	if err != nil {
		return Recipe{}, err
	}
	recipe, err := parseRecipe(text)
	if err != nil {
		return Recipe{}, fmt.Errorf("%s: %w", path, err)
	}
	return recipe, nil
}

func parseRecipe(text []byte) (Recipe, error) {
	if len(text) > maxRecipeBytes {
		return Recipe{}, fmt.Errorf("a recipe has at most %d bytes; is this another kind of file?", maxRecipeBytes)
	}
	root, err := parseDocument(text)
	if err != nil {
		return Recipe{}, err
	}
	// The decoder skips unknown keys and empty items, cuts fractions off, and words its errors for programmers.
	var file recipeFile
	if err := cmp.Or(checkRecipeVersion(root), checkForm(root, reflect.TypeOf(file), "a recipe")); err != nil {
		return Recipe{}, err
	}
	err = root.Decode(&file)
	return file.Recipe, err
}

func parseDocument(text []byte) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the recipe is empty; docs/recipes.md shows its form")
	} else if err != nil {
		return nil, fmt.Errorf(`%w; a recipe is YAML or JSON, indented with spaces, with a pattern such as "*conv*" in quotes`, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.Join(errors.New("there is more after the recipe; keep one document in the file"), err)
	}
	return document.Content[0], nil
}

func checkRecipeVersion(root *yaml.Node) error {
	for pair := range slices.Chunk(root.Content, 2) {
		if version, _ := strconv.Atoi(pair[len(pair)-1].Value); pair[0].Value == "version" && version > recipeVersion {
			return fmt.Errorf("the recipe has version %d, and this qtool reads up to %d; use a newer qtool", version, recipeVersion)
		}
	}
	return nil
}

// forms gives, for each kind of Go value, the YAML tags that it takes and their description.
var forms = map[reflect.Kind]struct{ tags, description string }{
	reflect.Struct:  {"!!map", `keys with values, such as "rules:" or "precision: float"`},
	reflect.Map:     {"!!map", "names with lists of numbers, such as {image: [0, 1]}"},
	reflect.Slice:   {"!!seq", "a list"},
	reflect.Array:   {"!!seq", "two numbers, such as [0, 1]"},
	reflect.String:  {"!!str !!int !!float !!bool", "a word"},
	reflect.Bool:    {"!!bool", "true or false"},
	reflect.Int:     {"!!int", "a whole number"},
	reflect.Float64: {"!!int !!float", "a number"},
}

// leadingZeros would make the decoder read a number as octal.
var leadingZeros = regexp.MustCompile(`^([-+]?)0+(\d)`)

// checkForm refuses, with its line, the first part of a node that does not suit the type.
func checkForm(node *yaml.Node, want reflect.Type, what string) error {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	form := forms[want.Kind()]
	if kind := want.Kind(); (kind == reflect.Int || kind == reflect.Float64) && node.Style == 0 && leadingZeros.MatchString(node.Value) {
		node.Value, node.Tag = leadingZeros.ReplaceAllString(node.Value, "$1$2"), ""
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return fmt.Errorf("line %d: a recipe has no aliases; write out the value of *%s", node.Line, node.Value)
	case node.Kind == yaml.MappingNode && len(node.Content) > 2*maxRecipeKeys:
		return fmt.Errorf("line %d: %s has over %d keys", node.Line, what, maxRecipeKeys)
	case !slices.Contains(strings.Fields(form.tags), node.ShortTag()), want.Kind() == reflect.Array && len(node.Content) != want.Len():
		found := cmp.Or(map[string]string{"!!map": "these keys", "!!seq": "this list"}[node.ShortTag()], strconv.Quote(node.Value))
		return fmt.Errorf("line %d: want %s for %s, not %s; docs/recipes.md shows the form", node.Line, form.description, what, found)
	case want.Kind() == reflect.Struct:
		return checkKeys(node, want)
	}
	for i, item := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		if err := checkForm(item, want.Elem(), what); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(node *yaml.Node, structure reflect.Type) error {
	var keys []string
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(structure) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			keys, fields[key] = append(keys, key), field.Type
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if fields[key.Value] == nil {
			hint := cmp.Or(suggest.Hint(key.Value, keys), "; the keys here are "+strings.Join(keys, ", "))
			return fmt.Errorf("line %d: unknown key %q%s", key.Line, key.Value, hint)
		}
		null := value.ShortTag() == "!!null"
		if structure == reflect.TypeFor[Rule]() && (null || value.Value == "" && len(value.Content) == 0) {
			// An empty test would pass every op.
			return fmt.Errorf("line %d: %q has no value; give one, or leave the key out", key.Line, key.Value)
		} else if null {
			continue
		}
		if err := checkForm(value, fields[key.Value], strconv.Quote(key.Value)); err != nil {
			return err
		}
		if structure == reflect.TypeFor[recipeFile]() {
			if err := checkValues(&yaml.Node{Kind: yaml.MappingNode, Content: pair, Line: key.Line}, Recipe.checkFields); err != nil {
				return err
			}
		}
	}
	if structure == reflect.TypeFor[Rule]() {
		return checkValues(node, Rule.check)
	}
	return nil
}

// checkValues adds a node's line to what check says of it. What does not decode is left to the decoder.
func checkValues[T any](node *yaml.Node, check func(T) error) error {
	var decoded T
	if node.Decode(&decoded) == nil && check(decoded) != nil {
		return fmt.Errorf("line %d: %w", node.Line, check(decoded))
	}
	return nil
}

// Write stores the recipe as YAML, with the version of its format.
func (r Recipe) Write(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(recipeFile{min(1+len(r.Decisions), recipeVersion), r}), encoder.Close())
}
