package testkit

import (
	"fmt"
	"go/format"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

var (
	firstDecl     = regexp.MustCompile(`(?m)^(?:(?://.*)?\n)*(?:type|const|func|var) `)
	packageClause = regexp.MustCompile(`(?m)^package \w+\n`)
	commentOrText = regexp.MustCompile("//.*|`[^`]*`|\"[^\"\n]*\"")
)

func knownImports() map[string]string {
	return map[string]string{
		"metav1": "k8s.io/apimachinery/pkg/apis/meta/v1", "corev1": "k8s.io/api/core/v1",
		"apiextensionsv1": "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
		"unstructured":    "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured", "runtime": "k8s.io/apimachinery/pkg/runtime",
		"intstr": "k8s.io/apimachinery/pkg/util/intstr", "resource": "k8s.io/apimachinery/pkg/api/resource",
		"types": "k8s.io/apimachinery/pkg/types", "wait": "k8s.io/apimachinery/pkg/util/wait",
		"field": "k8s.io/apimachinery/pkg/util/validation/field", "apierrors": "k8s.io/apimachinery/pkg/api/errors",
		"client": "sigs.k8s.io/controller-runtime/pkg/client", "admission": "sigs.k8s.io/controller-runtime/pkg/webhook/admission",
		"ctrl": "sigs.k8s.io/controller-runtime", "conversion": "sigs.k8s.io/controller-runtime/pkg/conversion",
		"controllerutil": "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil",
		"meta":           "k8s.io/apimachinery/pkg/api/meta", "schema": "k8s.io/apimachinery/pkg/runtime/schema", "v1": "example.com/widgets/v1",
		"json": "encoding/json", "time": "time", "url": "net/url", "net": "net", "unsafe": "unsafe",
		"context": "context", "errors": "errors", "fmt": "fmt",
	}
}

const (
	widget = "\n// Widget is a kind.\ntype Widget struct {\n\tmetav1.TypeMeta `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n\n" +
		"\t// spec is what is wanted.\n\t// +required\n\tSpec WidgetSpec `json:\"spec\"`\n}\n"
	colorField = "// color is a color.\n// +required\nColor string `json:\"color\"`"
)

// CompleteFragment turns a piece of Go code, such as a rule's example, into the files of a complete API. Fields at the start of
// the code go into WidgetSpec. The imports are added, and so are the package clause and the kind Widget if they are
// missing. The code may hold several files in txtar format. A file that has a package clause and is not named types.go
// only gets imports.
func CompleteFragment(code string) []txtar.File {
	files := txtar.Parse([]byte(code)).Files
	if len(files) == 0 {
		files = []txtar.File{{Name: "v1/types.go", Data: []byte(code + "\n")}}
	}
	for i, file := range files {
		switch clause := packageClause.FindIndex(file.Data); {
		case path.Ext(file.Name) != ".go":
		case clause != nil && path.Base(file.Name) != "types.go":
			files[i].Data = withImports(string(file.Data[:clause[1]]), string(file.Data[clause[1]:]))
		default:
			files[i].Data = CompleteFragmentFile(string(file.Data), path.Base(path.Dir(file.Name)))
		}
	}
	return files
}

// CompleteFragmentFile is like CompleteFragment for a single file. packageName is used if the code has no package clause.
func CompleteFragmentFile(code, packageName string) []byte {
	head := "// +groupName=example.com\npackage " + packageName + "\n"
	if at := packageClause.FindStringIndex(code); at != nil {
		head, code = code[:at[1]], code[at[1]:]
	}
	fields, decls := code, ""
	if at := firstDecl.FindStringIndex(code); at != nil {
		fields, decls = code[:at[0]], code[at[0]:]
	}
	fields = strings.TrimSpace(fields)
	if fields == "" {
		fields = colorField
	}
	if !regexp.MustCompile(`\bWidgetSpec struct`).MatchString(decls) {
		decls = "// WidgetSpec is what is wanted.\ntype WidgetSpec struct {\n" + fields + "\n}\n\n" + decls
	}
	if !regexp.MustCompile(`\bWidget struct`).MatchString(decls) {
		decls = widget + "\n" + decls
	}
	return withImports(head, decls)
}

func withImports(head, decls string) []byte {
	imports, bare := "", commentOrText.ReplaceAllString(decls, "")
	for _, name := range slices.Sorted(maps.Keys(knownImports())) {
		if regexp.MustCompile(`(?:^|[^\w.])` + name + `\.[A-Z]`).MatchString(bare) {
			imports += fmt.Sprintf("\t%s %q\n", name, knownImports()[name])
		}
	}
	source := []byte(head + "\nimport (\n" + imports + ")\n\n" + decls)
	// Leave code with two adjacent single quotes unformatted. In a type's doc comment, gofmt would replace them with a
	// curly quote, which would break the marker.
	if formatted, err := format.Source(source); err == nil && !strings.Contains(decls, "''") {
		return formatted
	}
	return source
}
