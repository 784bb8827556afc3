// Package api_test holds the exported Go API to its listing.
package api_test

import (
	"go/types"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/qtool-dev/qtool/internal/golden"
)

const module = "github.com/qtool-dev/qtool/"

func TestGoAPIKeepsItsPromises(t *testing.T) {
	// Reading the syntax also tells the test cache which files matter.
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax}, module+"...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	var lines []string
	for _, p := range loaded {
		if p.Name == "main" || strings.Contains(p.PkgPath, "/internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				lines = append(lines, declare(object)...)
			}
		}
	}
	for _, line := range lines {
		if strings.Contains(line, "internal/") {
			t.Errorf("callers cannot name a type in this: %s", line)
		}
	}
	golden.Listing(t, "go.txt", lines)
}

// declare gives a line for an object and, if it is a type, one for each of its exported fields and methods.
func declare(object types.Object) []string {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{name + " const " + spell(object.Type()) + " = " + object.Val().String()}
	case *types.TypeName:
		return declareType(name, object.Type())
	}
	return []string{name + " " + spell(object.Type())}
}

func declareType(name string, t types.Type) (lines []string) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		lines = append(lines, name+" type struct")
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" field "+spell(field.Type()))
			}
		}
	} else {
		lines = append(lines, name+" type "+spell(t.Underlying()))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" method "+spell(method.Type()))
		}
	}
	return lines
}

// The names in a signature may change without harm, and with them the brackets around a lone result.
var parameterName, loneResult = regexp.MustCompile(`(\(|, )\w+ `), regexp.MustCompile(`\) \(([^(),]+)\)`)

func spell(t types.Type) string {
	text := types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) })
	return loneResult.ReplaceAllString(parameterName.ReplaceAllString(text, "$1"), ") $1")
}
