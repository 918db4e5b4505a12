package client_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to testdata/api.txt")

// Whatever has once been in the list is promised for ever, so -update only adds to it.
func TestAPIIsAsPromised(t *testing.T) {
	const list = "testdata/api.txt"
	text, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	exported := append(exports(t, "client", "."), exports(t, "am", "am")...)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("this is promised, and has gone or changed: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) && !*update {
			t.Errorf("this is new; if it can be kept for ever, run the test with -update: %s", line)
		}
	}
	if *update && !t.Failed() {
		slices.Sort(exported)
		if err := os.WriteFile(list, []byte(strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// An apiReader lists what a package exports, and checks that it is documented and names no type of ours that may change.
type apiReader struct {
	t       *testing.T
	pkg     string
	foreign []string // the names under which the file imports what is neither public nor the standard library
	lines   []string
}

func exports(t *testing.T, pkg, dir string) []string {
	r := &apiReader{t: t, pkg: pkg}
	names, _ := filepath.Glob(dir + "/*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		r.foreign = nil
		for _, spec := range file.Imports {
			if from := strings.Trim(spec.Path.Value, `"`); spec.Name != nil {
				r.foreign = append(r.foreign, spec.Name.Name)
			} else if strings.Contains(from, "internal") || strings.Contains(from, ".") {
				r.foreign = append(r.foreign, path.Base(from))
			}
		}
		for _, decl := range file.Decls {
			r.read(decl)
		}
	}
	return r.lines
}

func (r *apiReader) add(name string, doc *ast.CommentGroup, kind ast.Expr, suffix string) {
	if kind != nil {
		ast.Inspect(kind, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok && slices.Contains(r.foreign, id.Name) {
				r.t.Errorf("%s.%s shows a type of %s", r.pkg, name, id.Name)
			}
			return true
		})
		suffix = " " + types.ExprString(kind) + suffix
	}
	if doc == nil {
		r.t.Errorf("%s.%s has no comment", r.pkg, name)
	}
	r.lines = append(r.lines, r.pkg+"."+name+suffix)
}

func (r *apiReader) read(decl ast.Decl) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		name, owner := decl.Name.Name, "Package"
		if decl.Recv != nil {
			owner = types.ExprString(decl.Recv.List[0].Type)
			name = fmt.Sprintf("(%s).%s", owner, name)
		}
		if decl.Name.IsExported() && ast.IsExported(strings.TrimPrefix(owner, "*")) {
			r.add(name, decl.Doc, &ast.FuncType{Params: unnamed(decl.Type.Params), Results: unnamed(decl.Type.Results)}, "")
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			r.readSpec(decl, spec)
		}
	}
}

func (r *apiReader) readSpec(decl *ast.GenDecl, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		doc := spec.Doc
		if doc == nil {
			doc = decl.Doc
		}
		for i, name := range spec.Names {
			if name.IsExported() && decl.Tok == token.CONST {
				r.add(name.Name, doc, spec.Type, " = "+types.ExprString(spec.Values[i]))
			} else if name.IsExported() {
				r.add(name.Name, doc, spec.Type, " var")
			}
		}
	case *ast.TypeSpec:
		if !spec.Name.IsExported() {
			return
		}
		fields, isStruct := spec.Type.(*ast.StructType)
		if !isStruct {
			r.add(spec.Name.Name, decl.Doc, spec.Type, "")
			return
		}
		r.add(spec.Name.Name, decl.Doc, nil, " struct")
		for _, field := range fields.Fields.List {
			if field.Names == nil {
				r.t.Errorf("%s embeds %s, and so promises all of it", spec.Name, types.ExprString(field.Type))
			}
			for _, name := range field.Names {
				if name.IsExported() {
					r.add(spec.Name.Name+"."+name.Name, field.Doc, field.Type, "")
				}
			}
		}
	}
}

func unnamed(fields *ast.FieldList) *ast.FieldList {
	list := &ast.FieldList{}
	for i := 0; fields != nil && i < len(fields.List); i++ {
		for range max(1, len(fields.List[i].Names)) {
			list.List = append(list.List, &ast.Field{Type: fields.List[i].Type})
		}
	}
	return list
}
