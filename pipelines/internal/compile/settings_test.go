package compile

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"assay/pipelines/internal/schema"
)

// A function that takes settings, or is a method of them, names a setting in parameters with these names.
var nameParameters = []string{"name", "names", "setting", "first", "second"}

// readers lists, for each setting of the language, the calls that can read it, such as get[int64].
func readers(spec *schema.Spec, found map[string][]string) map[string][]string {
	goType := func(t *schema.Type) string {
		return strings.ReplaceAll(fmt.Sprintf("%T", t.Form.Zero()), "<nil>", "any")
	}
	for _, setting := range spec.Settings {
		reader := "get[" + goType(&setting.Type) + "]"
		switch setting.Type.Form {
		case schema.List:
			reader = "getList[" + goType(setting.Type.Element) + "]"
		case schema.Map:
			reader = "getMap[" + goType(setting.Type.Element) + "]"
		}
		found[setting.Name] = append(found[setting.Name], reader)
	}
	for _, nested := range spec.Blocks {
		readers(nested, found)
	}
	return found
}

// namePositions says which of a function's arguments name settings, by the function's name.
func namePositions(files []*ast.File) map[string]func(argument int) bool {
	positions := map[string]func(int) bool{}
	isSettings := func(field *ast.Field) bool { return types.ExprString(field.Type) == "settings" }
	for _, file := range files {
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok ||
				!slices.ContainsFunc(f.Type.Params.List, isSettings) && (f.Recv == nil || !isSettings(f.Recv.List[0])) {
				continue
			}
			var parameters []string
			for _, field := range f.Type.Params.List {
				for _, name := range field.Names {
					parameters = append(parameters, name.Name)
				}
			}
			positions[f.Name.Name] = func(i int) bool {
				return slices.Contains(nameParameters, parameters[min(i, len(parameters)-1)])
			}
		}
	}
	return positions
}

// misnamed reports the names in the files that are no setting's, or that are read as the wrong type.
func misnamed(files []*ast.File, report func(at token.Pos, problem string)) {
	language, positions := readers(rootSpec, map[string][]string{}), namePositions(files)
	check := func(argument ast.Expr, caller string) {
		literal, ok := argument.(*ast.BasicLit)
		if !ok {
			return
		}
		name, _ := strconv.Unquote(literal.Value)
		if language[name] == nil {
			report(literal.Pos(), "no block has a setting "+name)
		} else if strings.HasPrefix(caller, "get") && !slices.Contains(language[name], caller) {
			report(literal.Pos(), caller+" cannot read "+name)
		}
	}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.IndexExpr:
				if strings.HasSuffix(types.ExprString(node.X), ".Attributes") {
					check(node.Index, "")
				}
			case *ast.CallExpr:
				caller := types.ExprString(node.Fun)
				function, _, _ := strings.Cut(caller, "[")
				namesSetting := positions[function[strings.LastIndex(function, ".")+1:]]
				for i, argument := range node.Args {
					if namesSetting != nil && namesSetting(i) {
						check(argument, caller)
					}
				}
			}
		}
	}
}

// The source is read, so that a mistake fails here even on a line that no test runs.
func TestEverySettingThatTheCodeNamesIsDeclaredWithThatType(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	fset := token.NewFileSet()
	parse := func(path string, source any) *ast.File {
		file, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	files := []*ast.File{parse("planted", `package compile
		func f() {
			get[int64](s, "repeets"); get[int](s, "repeats"); getList[int64](s, "outputs")
			s.sure("rate", "rat"); s.fail("tmeout", "is long"); s.refuse("why", "hots"); s.oneOf("url", "urks", true)
			_ = block.Attributes["okay"]
		}`)}
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			files = append(files, parse(path, nil))
		}
	}
	planted := 0
	misnamed(files, func(at token.Pos, problem string) {
		if fset.Position(at).Filename == "planted" {
			planted++
		} else {
			t.Errorf("%s: %s", fset.Position(at), problem)
		}
	})
	if planted != 8 {
		t.Errorf("found %d of the 8 planted mistakes", planted)
	}
}

func TestReadingAnotherBlocksSettingOrAsAnotherTypePanicsThoughItIsUnset(t *testing.T) {
	s := settings{block: schema.NewBlock(warmupSpec, hcl.Range{})}
	for name, read := range map[string]func(){
		"get":  func() { get[int64](s, "repeats") },
		"has":  func() { s.has("repeats") },
		"sure": func() { s.sure("requests", "repeats") },
		"type": func() { get[float64](s, "requests") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			read()
		})
	}
}
