package load

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
)

// Check parses and type-checks the named packages, and those that their serialized types refer to.
// It is the same partial check as controller-gen's, so code that does not compile is no obstacle.
func (p *Program) Check() error {
	c := &checker{program: p, done: map[*loader.Package]chan struct{}{}}
	for _, root := range p.Roots {
		c.need(root)
	}
	c.work.Wait()
	if len(c.errs) > 0 {
		return slices.MinFunc(c.errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	for pkg, done := range c.done {
		c.work.Go(func() {
			defer close(done)
			// Waiting for every import that is checked at all makes the partial types the same on each run.
			for _, imported := range pkg.Imports() {
				if ready, needed := c.done[imported]; needed {
					<-ready
				}
			}
			pkg.NeedTypesInfo()
			pkg.Errors = nil // a partial check is full of type errors, which the generator ignores too
		})
	}
	c.work.Wait()
	return nil
}

type checker struct {
	program *Program
	work    sync.WaitGroup

	mutex sync.Mutex
	done  map[*loader.Package]chan struct{}
	errs  []error
}

// need starts to parse a package, and then the packages that it refers to.
func (c *checker) need(pkg *loader.Package) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.done[pkg] != nil {
		return
	}
	c.done[pkg] = make(chan struct{})
	pkg.Syntax = make([]*ast.File, len(pkg.CompiledGoFiles))
	for i, name := range pkg.CompiledGoFiles {
		c.work.Go(func() {
			var err error
			if pkg.Syntax[i], err = c.program.parse(pkg, name); err == nil {
				err = c.needReferences(pkg, pkg.Syntax[i])
			}
			if err != nil {
				c.mutex.Lock()
				defer c.mutex.Unlock()
				c.errs = append(c.errs, err)
			}
		})
	}
}

func (p *Program) parse(pkg *loader.Package, name string) (*ast.File, error) {
	source, ok := p.overlay[name]
	if !ok {
		var err error
		if source, err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	mode := parser.ParseComments | parser.SkipObjectResolution
	if p.Own(pkg) {
		p.mutex.Lock()
		p.sources[name] = source
		p.mutex.Unlock()
	} else if onlyCode(name, source) {
		mode = parser.PackageClauseOnly
	}
	file, err := parser.ParseFile(p.Fset, name, source, mode)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		return nil, fmt.Errorf("%s: syntax error: %s; mend it and run crdlint again", list[0].Pos, list[0].Msg)
	}
	if err != nil {
		return nil, err
	}
	// cgo has not run, so its pseudo-package cannot be looked up.
	file.Imports = slices.DeleteFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` })
	return file, nil
}

// onlyCode reports whether a file is generated, and has nothing that shapes a schema. Such files, of protobuf code
// and Swagger docs, are most of the bytes in k8s.io/api.
func onlyCode(name string, source []byte) bool {
	return strings.Contains(filepath.Base(name), "generated") &&
		!slices.ContainsFunc([]string{"\ntype ", "\nconst (", ") MarshalJSON(", ") MarshalText(", "+kubebuilder:", "+groupName"},
			func(sign string) bool { return bytes.Contains(source, []byte(sign)) })
}

// needReferences follows what the generator's own filter follows: type declarations, but not untagged fields.
func (c *checker) needReferences(pkg *loader.Package, file *ast.File) error {
	byName := Imports(pkg, file)
	for _, spec := range file.Imports {
		if imported := importOf(pkg, spec); imported != nil && spec.Name != nil && spec.Name.Name == "." {
			c.need(imported)
		}
	}
	var err error
	follow := crd.Generator{}.CheckFilter()
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.GenDecl); !ok || decl.Tok != token.TYPE {
			continue
		}
		ast.Inspect(decl, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if name, ok := selector.X.(*ast.Ident); ok && name.Name != "C" {
					if imported := byName[name.Name]; imported != nil {
						c.need(imported)
					} else if err == nil && c.program.Own(pkg) {
						err = fmt.Errorf("%s: the package %s is not imported; add the import and run crdlint again", c.program.Fset.Position(name.Pos()), name.Name)
					}
				}
			}
			return follow(node)
		})
	}
	return err
}

// Imports returns the packages that a file imports, by the name it uses for them.
func Imports(pkg *loader.Package, file *ast.File) map[string]*loader.Package {
	byName := map[string]*loader.Package{}
	for _, spec := range file.Imports {
		switch imported := importOf(pkg, spec); {
		case imported == nil:
		case spec.Name != nil:
			byName[spec.Name.Name] = imported
		default:
			byName[imported.Name] = imported
		}
	}
	return byName
}

func importOf(pkg *loader.Package, spec *ast.ImportSpec) *loader.Package {
	path, _ := strconv.Unquote(spec.Path.Value) // the parser has accepted it
	return pkg.Imports()[path]
}
