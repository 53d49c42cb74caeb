package checks

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/machinepolicy/machinepolicy/"

var layers = []string{
	".", "machine", "filters", "failuredomain", "selection", "health", "rollout", "rollout/simulate",
	"selection/selectiontest", "rollout/rollouttest", "anycapi",
}

// library returns the files of the packages that users import.
func library(t *testing.T) map[string]*ast.File {
	parsed := map[string]*ast.File{}
	for name, text := range files(t, ".go") {
		if strings.HasPrefix(name, "examples/") || strings.HasPrefix(name, "internal/") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		require.NoError(t, err)
		parsed[name] = file
	}
	return parsed
}

func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	for name, file := range library(t) {
		layer := slices.Index(layers, path.Dir(name))
		require.GreaterOrEqual(t, layer, 0, "%s is in no layer", name)
		for _, spec := range file.Imports {
			imported := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module)
			assert.Less(t, slices.Index(layers, imported), layer, "%s imports %s", name, imported)
		}
	}
}

// A list that follows a code block with no text between becomes a part of it, and loses its links.
func TestNoListIsPrintedAsCode(t *testing.T) {
	for name, text := range files(t, ".go") {
		assert.Empty(t, regexp.MustCompile(`(?m)^\t*//\t\s*- .*`).FindAllString(text, -1), name)
	}
}

// A new field would break a user's unkeyed literal, and a new slice their ==.
func TestStructsCanGrow(t *testing.T) {
	for name, file := range library(t) {
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok || !spec.Name.IsExported() {
				continue
			}
			if s, ok := spec.Type.(*ast.StructType); ok && slices.ContainsFunc(s.Fields.List, isExported) {
				assert.Equal(t, "[0]func()", types.ExprString(s.Fields.List[0].Type), "the first field of %s in %s", spec.Name, name)
			}
		}
	}
}

func isExported(field *ast.Field) bool {
	return len(field.Names) == 0 || slices.ContainsFunc(field.Names, (*ast.Ident).IsExported)
}
