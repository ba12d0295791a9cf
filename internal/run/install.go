package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
)

// pinUse says how far a command goes to get the release of controller-gen that the project pins.
type pinUse int

const (
	// useIfInstalled never installs anything. If the release is not there, the command uses the built-in one and says so.
	useIfInstalled pinUse = iota
	// installOrFallBack installs the release, and falls back in the same way if it cannot.
	installOrFallBack
	installOrFail
	// useBuiltIn is for an editor, while the user is typing.
	useBuiltIn
)

func (p *Plan) withPinUse(use pinUse) *Plan {
	copied := *p
	copied.pinUse = use
	return &copied
}

// Install returns the program of a generator, and builds its release if need be.
func (p *Plan) Install(ctx context.Context, g controllergen.Generator) (*controllergen.Program, error) {
	return p.Installer.Install(ctx, g, p.buildProgress())
}

func (p *Plan) buildProgress() controllergen.Progress {
	return controllergen.Progress{Started: p.Announce, Stage: p.Stage}
}

// pinnedProgram returns the program of a generator that is not the built-in one. If the command has to use the built-in
// release all the same, the program is nil, and the note says why.
func (p *Plan) pinnedProgram(ctx context.Context, g controllergen.Generator) (program *controllergen.Program, note string, err error) {
	if p.pinUse == useIfInstalled && !p.WritesBaseline {
		program, err = p.Installer.Find(ctx, g)
	} else {
		program, err = p.Install(ctx, g)
	}
	_, doesNotBuild := errors.AsType[*controllergen.BuildError](err)
	usingBuiltIn := "using the built-in controller-gen " + schema.ToolsVersion() + ", whose CRDs may differ"
	switch {
	case err == nil || ctx.Err() != nil || p.pinUse == installOrFail:
		return program, "", err
	case doesNotBuild:
		return nil, usingBuiltIn + ", because " + err.Error(), nil
	case p.WritesBaseline:
		// Another machine may well install the release, and would then find other things than the baseline has.
		return nil, "", fmt.Errorf("no baseline was written: %w; or pass --controller-gen '' to use the built-in release", err)
	case errors.Is(err, controllergen.ErrNotInstalled):
		return nil, fmt.Sprintf("%s, because %s is not installed; run crdlint install-generator %[2]s", usingBuiltIn, g.Release), nil
	}
	return nil, fmt.Sprintf("%s, because %s could not be installed; run crdlint install-generator %[2]s to see why", usingBuiltIn, g.Release), nil
}

// InstallGenerators installs some releases of controller-gen or, if none is named, those that the settings pin. It returns a
// line for the user about each release that is ready.
func InstallGenerators(ctx context.Context, p *Plan, releases []string) (lines []string, err error) {
	if len(releases) == 0 {
		releases = lists.Map(append(p.APIs, p.Top), func(t *Target) string { return t.Generator.Release })
	}
	releases = lists.Without(slices.Compact(slices.Sorted(slices.Values(releases))), []string{""})
	if releases == nil {
		return []string{"the settings pin no release, so the built-in controller-gen " + schema.ToolsVersion() + " is used, and there is nothing to install"}, nil
	}
	for _, release := range releases {
		g := controllergen.Generator{Release: release}
		if g.IsBuiltIn() {
			lines = append(lines, g.String()+" is built into crdlint")
			continue
		}
		if _, err := p.Installer.Find(ctx, g); err != nil {
			if _, err := p.Installer.Build(ctx, release, p.buildProgress()); err != nil {
				return lines, err
			}
		}
		if !p.Installer.IsPermanent() {
			return lines, fmt.Errorf("cannot keep %s, because the user's cache folder cannot be written; set XDG_CACHE_HOME to a folder that can", g)
		}
		lines = append(lines, g.String()+" is installed")
	}
	return lines, nil
}
