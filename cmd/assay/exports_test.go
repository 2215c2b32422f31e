package main

import (
	"go/types"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestNoAreaExportsATypeOfTheLibrariesThatItHides(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	areas, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "assay/pipelines",
		"assay/stages", "assay/engines", "assay/artifacts", "assay/reports")
	if err != nil || packages.PrintErrors(areas) > 0 {
		t.Fatal(err)
	}
	seen := map[types.Type]bool{}
	var reach func(types.Type)
	visit := func(object types.Object) {
		if object.Exported() {
			reach(object.Type())
		}
	}
	reach = func(reached types.Type) {
		if seen[reached] {
			return
		}
		seen[reached] = true
		switch reached := types.Unalias(reached).(type) {
		case *types.Named:
			if from := reached.Obj().Pkg(); from == nil || area(from.Path()) == "" {
				if from != nil &&
					regexp.MustCompile(`apache/arrow|hashicorp/hcl|go-cty|go-nvml`).MatchString(from.Path()) {
					t.Errorf("%s is in an exported signature", reached)
				}
				return
			}
			for method := range reached.Methods() {
				visit(method)
			}
			if fields, ok := reached.Underlying().(*types.Struct); ok {
				for field := range fields.Fields() {
					visit(field)
				}
			}
		case *types.Signature:
			for _, v := range slices.Concat(slices.Collect(reached.Params().Variables()),
				slices.Collect(reached.Results().Variables())) {
				reach(v.Type())
			}
		case interface{ Elem() types.Type }:
			reach(reached.Elem())
		}
	}
	for _, a := range areas {
		for _, name := range a.Types.Scope().Names() {
			visit(a.Types.Scope().Lookup(name))
		}
	}
}
