package quantize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qtool-dev/qtool/internal/suggest"
)

const (
	recipeVersion  = 1
	maxRecipeBytes = 4 << 20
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
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return Recipe{}, errors.New("the recipe is empty; docs/recipes.md shows its form")
	} else if err != nil {
		return Recipe{}, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return Recipe{}, errors.Join(errors.New("there is more after the recipe; keep one document in the file"), err)
	}
	var file recipeFile
	decodeErr := document.Decode(&file)
	if file.Version > recipeVersion {
		return Recipe{}, fmt.Errorf("the recipe has version %d, and this qtool reads up to %d; use a newer qtool", file.Version, recipeVersion)
	}
	if err := checkKeys(document.Content[0], reflect.TypeFor[recipeFile]()); err != nil {
		return Recipe{}, err
	}
	if decodeErr != nil {
		return Recipe{}, decodeErr
	}
	return file.Recipe, file.checkWords()
}

// checkKeys refuses a key that the struct type lacks, with its line, and does the same for each rule.
func checkKeys(node *yaml.Node, structure reflect.Type) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: want keys with values, such as \"rules:\" or \"precision: float\"; docs/recipes.md shows the form", node.Line)
	}
	var keys []string
	for _, field := range reflect.VisibleFields(structure) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if !slices.Contains(keys, key.Value) {
			hint := cmp.Or(suggest.Hint(key.Value, keys), "; the keys here are "+strings.Join(keys, ", "))
			return fmt.Errorf("line %d: unknown key %q%s", key.Line, key.Value, hint)
		}
		if key.Value == "rules" {
			if err := checkRules(value); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkRules(list *yaml.Node) error {
	for _, node := range list.Content {
		var rule Rule
		if err := checkKeys(node, reflect.TypeOf(rule)); err != nil {
			return err
		}
		if node.Decode(&rule) == nil && rule.check() != nil {
			return fmt.Errorf("line %d: %w", node.Line, rule.check())
		}
	}
	return nil
}

// Write stores the recipe as YAML, with the version of its format.
func (r Recipe) Write(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(recipeFile{recipeVersion, r}), encoder.Close())
}
