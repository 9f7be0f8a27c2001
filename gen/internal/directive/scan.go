package directive

import (
	"fmt"
	"go/ast"
	"go/token"
)

// A Decl is a declaration and the directives above it.
type Decl struct {
	Target
	Node  ast.Node // the type's spec, the method's signature or the package's name
	Lines []*Line
}

// A Target is a type, or a method of one. The zero Target is the package clause.
type Target struct{ Type, Method string }

// Scan returns a file's annotated declarations, and a problem for each comment that
// is a near miss, or a directive in a place where it would have no effect.
func Scan(file *ast.File) (decls []Decl, strays []Problem) {
	s := &scanner{claimed: map[*ast.CommentGroup]bool{}, advice: map[*ast.CommentGroup]string{}}
	s.claim(file.Doc, Target{}, file.Name)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if receiver := Receiver(decl); receiver != "" {
				s.claim(decl.Doc, Target{receiver, decl.Name.Name}, decl.Type)
			}
		case *ast.GenDecl:
			if decl.Tok == token.TYPE {
				for _, spec := range decl.Specs {
					s.typeSpec(decl, spec.(*ast.TypeSpec))
				}
			}
		}
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if message := s.stray(group, comment); message != "" {
				strays = append(strays, Problem{comment.Slash, message})
			}
		}
	}
	return s.decls, strays
}

// Receiver returns the T of "func (t *T[P]) M()", or "" for a function.
func Receiver(decl *ast.FuncDecl) string {
	if decl.Recv == nil {
		return ""
	}
	for _, field := range decl.Recv.List {
		for node := range ast.Preorder(field.Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name
			}
		}
	}
	return ""
}

type scanner struct {
	decls   []Decl
	claimed map[*ast.CommentGroup]bool   // where directives belong
	advice  map[*ast.CommentGroup]string // for the likely wrong places
}

func (s *scanner) typeSpec(group *ast.GenDecl, spec *ast.TypeSpec) {
	doc, name := group.Doc, spec.Name.Name
	if group.Lparen.IsValid() {
		s.advice[doc] = "it stands above a group of types; move it inside, above one type"
		doc = spec.Doc
	}
	s.claim(doc, Target{Type: name}, spec)
	literal, ok := ast.Unparen(spec.Type).(*ast.InterfaceType)
	if !ok {
		return
	}
	for _, field := range literal.Methods.List {
		s.advice[field.Comment] = "it trails the line; move it to a line of its own above the method"
		if len(field.Names) == 0 {
			s.advice[field.Doc] = "it stands above an embedded interface; move it above " + name + " and pick the methods with for="
		} else {
			s.claim(field.Doc, Target{name, field.Names[0].Name}, field)
		}
	}
}

func (s *scanner) claim(doc *ast.CommentGroup, target Target, node ast.Node) {
	if doc == nil {
		return
	}
	s.claimed[doc] = true
	decl := Decl{Target: target, Node: node}
	for _, comment := range doc.List {
		if line := Parse(comment.Slash, comment.Text); line != nil {
			decl.Lines = append(decl.Lines, line)
		}
	}
	if decl.Lines != nil {
		s.decls = append(s.decls, decl)
	}
}

func (s *scanner) stray(group *ast.CommentGroup, comment *ast.Comment) string {
	kind, _, exact := cutPrefix(comment.Text)
	switch {
	case !exact:
		meant := nearMiss(comment.Text)
		if meant == "" && s.claimed[group] {
			meant = reformatted(comment.Text)
		}
		if meant != "" {
			return fmt.Sprintf("this comment looks like a directive but is not one; write %.200s", meant)
		}
		return ""
	case s.claimed[group]:
		return ""
	case s.advice[group] != "":
		return fmt.Sprintf("misplaced %s directive: %s", kind, s.advice[group])
	}
	return fmt.Sprintf("misplaced %s directive: put it directly above a package-level interface or struct, "+
		"a method of one, or the package clause, with no blank line between", kind)
}
