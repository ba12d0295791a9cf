package controllers

import (
	"go/ast"
	"go/types"
	"slices"
)

// frame is one call of a function, as the tracer walks it.
type frame struct {
	*tracer
	variables map[types.Object]value
	// now is what is known at the current statement.
	now known
	// jumped is what is known at the breaks and continues of the innermost loop or switch.
	jumped known
	// exit is what is known at every return, and result what the function returns.
	exit   known
	result value
	// named is the last result, which a bare return returns.
	named types.Object
}

// follow walks a function for one call, and returns its result and what is known afterwards.
func (t *tracer) follow(function *ast.FuncDecl, receiver value, args []value, before known) (value, known) {
	t.active[function] = true
	defer delete(t.active, function)
	t.budget--
	signature := t.signature(function)
	f := &frame{tracer: t, variables: map[types.Object]value{}, now: before}
	if results := signature.Results(); results.Len() > 0 {
		f.named = results.At(results.Len() - 1)
	}
	if signature.Recv() != nil {
		f.variables[signature.Recv()] = receiver
	}
	for i, arg := range args[:min(len(args), signature.Params().Len())] {
		f.variables[signature.Params().At(i)] = arg
	}
	f.statement(function.Body)
	return f.result, either(f.exit, f.now)
}

func (f *frame) statements(list []ast.Stmt) {
	for _, s := range list {
		f.statement(s)
	}
}

func (f *frame) statement(s ast.Stmt) {
	switch s := s.(type) {
	case *ast.BlockStmt:
		f.statements(s.List)
	case *ast.LabeledStmt:
		f.statement(s.Stmt)
	case *ast.ExprStmt:
		f.evaluate(s.X)
	case *ast.IncDecStmt:
		f.evaluate(s.X)
	case *ast.AssignStmt:
		f.assign(s.Lhs, s.Rhs)
	case *ast.DeclStmt:
		for spec := range within[*ast.ValueSpec](s) {
			for i, e := range spec.Values {
				f.assign([]ast.Expr{spec.Names[min(i, len(spec.Names)-1)]}, []ast.Expr{e})
			}
		}
	case *ast.IfStmt:
		f.statement(s.Init)
		yes, no := f.condition(s.Cond)
		f.now = yes
		f.statement(s.Body)
		then := f.now
		f.now = no
		f.statement(s.Else)
		f.now = either(then, f.now)
		f.correlate(s, yes.and(no), then == nil)
	case *ast.ForStmt:
		f.statement(s.Init)
		before := f.now
		if s.Cond != nil {
			f.now, _ = f.condition(s.Cond)
		}
		f.loop(s.Body, before)
	case *ast.RangeStmt:
		if list, item := f.evaluate(s.X), f.variable(s.Value); item != nil {
			f.variables[item] = value{place: list.item()}
		}
		f.loop(s.Body, f.now)
	case *ast.SwitchStmt:
		f.statement(s.Init)
		f.cases(s.Body, s.Tag == nil, f.evaluate(s.Tag))
	case *ast.TypeSwitchStmt:
		for assertion := range within[*ast.TypeAssertExpr](s.Assign) {
			f.cases(s.Body, false, f.evaluate(assertion.X))
			break
		}
	case *ast.BranchStmt:
		f.jumped, f.now = either(f.jumped, f.now), nil
	case *ast.ReturnStmt:
		if s.Results == nil && f.named != nil {
			v := f.variables[f.named]
			f.result.yes, f.result.no = either(f.result.yes, f.now.and(v.yes)), either(f.result.no, f.now.and(v.no))
		}
		f.leave(s.Results)
	}
}

// correlate notes what an if statement ties together, which a later test may then stand in for: the variables that it
// sets, such as a flag or a list of errors, and the pointers that it tests together before it leaves.
func (f *frame) correlate(s *ast.IfStmt, tested known, leaves bool) {
	var paths []string
	for test := range within[*ast.BinaryExpr](s.Cond) {
		if path := f.nilTests[test]; path != "" {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		if leaves && len(paths) > 1 {
			f.related[path] = known{}.and(f.related[path]).with(paths...)
		}
	}
	for assignment := range within[*ast.AssignStmt](s) {
		for _, target := range assignment.Lhs {
			if variable := f.variable(target); variable != nil && variable.Pos() < s.Pos() {
				v := f.variables[variable]
				v.yes, v.no = known{}.and(v.yes).and(tested).with(paths...), known{}.and(v.no).and(tested).with(paths...)
				f.variables[variable] = v
			}
		}
	}
}

// loop keeps what every round of a loop establishes, since that then holds for all items.
func (f *frame) loop(body *ast.BlockStmt, before known) {
	outer := f.jumped
	f.jumped = nil
	f.statement(body)
	f.now, f.jumped = before.and(either(f.now, f.jumped)), outer
}

func (f *frame) cases(body *ast.BlockStmt, areConditions bool, subject value) {
	var after known
	var fallback *ast.CaseClause
	outer, untaken := f.jumped, f.now
	run := func(clause *ast.CaseClause, entry known) {
		if variable := f.TypesInfo.Implicits[clause]; variable != nil {
			f.variables[variable] = subject
		}
		f.now = entry
		f.statements(clause.Body)
		after = either(after, f.now)
	}
	for _, s := range body.List {
		clause := s.(*ast.CaseClause)
		if clause.List == nil {
			fallback = clause
			continue
		}
		entry := untaken
		if areConditions {
			entry = nil
			for _, test := range clause.List {
				var yes known
				f.now = untaken
				yes, untaken = f.condition(test)
				entry = either(entry, yes)
			}
		}
		if subject.path != "" && slices.ContainsFunc(clause.List, f.isNil) {
			untaken = untaken.with(subject.path)
		}
		run(clause, entry)
	}
	if fallback != nil {
		run(fallback, untaken)
	} else {
		after = either(after, untaken)
	}
	// A break is taken for a continue, which can only cost a finding.
	f.now, f.jumped = after, either(outer, f.jumped)
}

func (f *frame) assign(targets, sources []ast.Expr) {
	values := make([]value, len(targets))
	for i, source := range sources[:min(len(sources), len(targets))] {
		values[i] = f.evaluate(source)
	}
	if last := len(targets) - 1; len(sources) == 1 && last > 0 {
		// Of several results, the first may be a place, and the last says whether all went well.
		values[last].yes, values[last].no = values[0].yes, values[0].no
		values[0].yes, values[0].no = nil, nil
	}
	for i, target := range targets {
		variable := f.variable(target)
		if variable == nil {
			f.assumeChecked(f.evaluate(target).place)
		} else if old := f.variables[variable]; old.path != "" && old.path != values[i].path && f.TypesInfo.Defs[ast.Unparen(target).(*ast.Ident)] == nil {
			// The variable now stands for either of two things.
			f.assumeChecked(old.place)
		} else {
			f.variables[variable] = values[i]
		}
	}
}

func (f *frame) leave(results []ast.Expr) {
	for i, e := range results {
		if i < len(results)-1 {
			if first := f.evaluate(e); i == 0 && first.path != "" {
				f.result.place = first.place
			}
			continue
		}
		var yes, no known
		if basic, ok := f.typeOf(e).Underlying().(*types.Basic); ok && basic.Info()&types.IsBoolean != 0 {
			yes, no = f.condition(e)
		} else if f.isNil(e) {
			no = f.now
		} else if v := f.evaluate(e); v.path != "" && i == 0 {
			f.result.place, yes = v.place, f.now
		} else {
			yes = f.now.and(v.yes)
			if v.no != nil {
				no = f.now.and(v.no)
			}
		}
		f.result.yes, f.result.no = either(f.result.yes, yes), either(f.result.no, no)
	}
	f.exit, f.now = either(f.exit, f.now), nil
}
