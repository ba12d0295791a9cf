package markers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
)

// Mistake is the reason why controller-gen does not recognise a line that was meant to be a marker.
type Mistake string

// The mistakes, worded to follow "because".
const (
	NoPlus      Mistake = "it has no plus sign"
	Spacing     Mistake = "it has a stray space"
	NoEquals    Mistake = "its value must follow an equals sign"
	WrongSign   Mistake = "a wrong sign follows its name"
	Trailing    Mistake = "text follows its name"
	WrongCase   Mistake = "marker names are case-sensitive"
	WrongPrefix Mistake = "its prefix is wrong"
	Misspelled  Mistake = "its name is misspelled"
)

// NearMiss describes a comment line that is almost a marker, and how to correct it.
type NearMiss struct {
	Mistake Mistake
	// Meant is the whole corrected line, from its plus sign.
	Meant string
	// Remark is prose that followed the marker on its line.
	Remark string
}

var (
	namePattern = regexp.MustCompile(`^[A-Za-z][\w-]*(?:(?::{1,2} ?|\.)[A-Za-z][\w-]*)*`)
	// lacksOnlyPrefix matches names that are so specific to kubebuilder that, without the kubebuilder: prefix, they are a
	// mistake and not another tool's marker.
	lacksOnlyPrefix = regexp.MustCompile(`^(?:resource|printcolumn|selectablefield|storageversion)$|^(?:subresource|pruning):`)
	// resourceArgument matches an argument of the resource marker that is written as a marker of its own.
	resourceArgument = regexp.MustCompile(`^kubebuilder:(?:categories|shortName|scope|singular|path)=`)
	remarkPattern    = regexp.MustCompile(`^(?:[.,;:]+$|[.,;:]*\s+(?://|#|-+\s)?\s*|//\s*)`)
)

// NearMiss reports whether a comment's text, without its slashes, is a marker with a mistake, and returns the correction.
// It returns false for prose, for markers that controller-gen knows, and for other tools' markers.
func (r *Registry) NearMiss(text string) (NearMiss, bool) {
	body, hasPlus := strings.CutPrefix(text, "+")
	if body == "" || hasPlus && len(r.Targets(text)) > 0 {
		return NearMiss{}, false
	}
	if !hasPlus {
		// Without a plus sign only a whole, unmistakable marker counts: "optional" alone is a word.
		body = strings.TrimLeft(body, "-*=")
		mayBeProse := !strings.ContainsAny(body, ":=") || strings.HasPrefix(body, "default") ||
			!strings.HasPrefix(body, "kubebuilder:") && strings.ContainsAny(body, " \t")
		if !mayBeProse && r.parsesOnAnyTarget("+"+body) {
			return NearMiss{Mistake: NoPlus, Meant: "+" + body}, true
		}
		return NearMiss{}, false
	}
	trimmed := strings.TrimLeft(body, "+ \t")
	written := namePattern.FindString(trimmed)
	if written == "" || belongsToOtherGenerator(written) {
		return NearMiss{}, false
	}
	if argument := strings.TrimPrefix(trimmed, "kubebuilder:"); resourceArgument.MatchString(trimmed) && r.parsesOnAnyTarget("+kubebuilder:resource:"+argument) {
		return NearMiss{Mistake: WrongPrefix, Meant: "+kubebuilder:resource:" + argument}, true
	}
	// Try the longest name first, then cut it at each colon, because a colon can also introduce arguments or a mistyped
	// value.
	for end := len(written); end > 0; end = strings.LastIndexByte(written[:end], ':') {
		name, mistake := r.closestName(written[:end])
		if name == "" {
			continue
		}
		miss, ok := r.correctedMarker(name, trimmed[end:])
		if !ok {
			continue
		}
		// A line such as "+ required to start" is a bullet point in prose, and not a marker.
		if bullet := trimmed != body; bullet && miss.Remark != "" && !strings.Contains(name, ":") {
			break
		}
		if mistake != "" {
			miss.Mistake = mistake
		}
		return miss, true
	}
	return NearMiss{}, false
}

// HasNearMiss reports whether a list contains a near miss of a field marker with one of the keywords. Rules then do not
// report that marker as missing, because their fix would add a second marker and hide what the user meant to write.
func (r *Registry) HasNearMiss(list List, keywords ...Keyword) bool {
	return slices.ContainsFunc(list, func(m *Marker) bool {
		miss, near := r.NearMiss(m.Text)
		if !near {
			return false
		}
		meant := r.Lookup(miss.Meant, OnField)
		return meant != nil && slices.Contains(keywords, KeywordOf(meant.Name))
	})
}

// IsOrResembles reports whether a comment's text, without its slashes, is a marker with the keyword or a near miss of such
// a marker.
func (r *Registry) IsOrResembles(text string, keyword Keyword, target Target) bool {
	if !strings.HasPrefix(text, "+") && !strings.Contains(text, string(keyword)) {
		return false // prose, which is most comments
	}
	if miss, isNear := r.NearMiss(text); isNear {
		text = miss.Meant
	}
	if !strings.HasPrefix(text, "+") {
		return false
	}
	definition := r.Lookup(text, target)
	return definition != nil && KeywordOf(definition.Name) == keyword
}

func (r *Registry) parsesOnAnyTarget(text string) bool {
	return slices.ContainsFunc(r.Targets(text), func(t Target) bool { return r.Parses(text, t) })
}

// correctedMarker builds a corrected marker from a valid name and the text that followed the name as written. It tries
// several ways to join the two, and returns the first that parses.
func (r *Registry) correctedMarker(name, rest string) (NearMiss, bool) {
	value := strings.TrimLeft(rest, " \t:=")
	candidates := []NearMiss{{Mistake: Spacing, Meant: "+" + name + rest}}
	if value != "" && !strings.HasPrefix(value, "//") {
		mistake := NoEquals
		if strings.Contains(rest[:len(rest)-len(value)], "=") {
			mistake = Spacing
		}
		candidates = append(candidates, NearMiss{Mistake: mistake, Meant: "+" + name + "=" + value}, NearMiss{Mistake: Spacing, Meant: "+" + name + ":" + value})
	}
	if len(rest) > 1 && strings.ContainsRune(",;./", rune(rest[0])) && strings.Contains(rest, "=") {
		candidates = append(candidates, NearMiss{Mistake: WrongSign, Meant: "+" + name + ":" + strings.TrimSpace(rest[1:])})
	}
	if separator := remarkPattern.FindString(rest); separator != "" {
		candidates = append(candidates, NearMiss{Mistake: Trailing, Meant: "+" + name, Remark: rest[len(separator):]})
	}
	for _, candidate := range candidates {
		if r.parsesOnAnyTarget(candidate.Meant) {
			return candidate, true
		}
	}
	return NearMiss{}, false
}

// closestName returns the name in the registry that a written name was probably meant to be, and the mistake in it. The
// name is "" if none is close enough.
func (r *Registry) closestName(written string) (string, Mistake) {
	if _, exact := slices.BinarySearch(r.names, written); exact {
		return written, ""
	}
	tidy := strings.NewReplacer(" ", "", "::", ":", ".", ":").Replace(written)
	if name := suggest.ClosestWithin(tidy, r.names, 0); name != "" {
		if strings.EqualFold(name, written) {
			return name, WrongCase
		}
		return name, Misspelled
	}
	if name := "kubebuilder:" + tidy; lacksOnlyPrefix.MatchString(tidy) && slices.Contains(r.names, name) {
		return name, WrongPrefix
	}
	prefix, last := "", tidy
	if i := strings.LastIndexByte(tidy, ':'); i >= 0 {
		prefix, last = tidy[:i], tidy[i+1:]
	}
	tool, _, _ := strings.Cut(prefix, ":")
	if prefix == "" {
		// Any tool may define a marker without a prefix, so only a very small difference counts as a misspelling.
		if name := suggest.ClosestWithin(last, r.names, len(last)/7); name != "" {
			return name, Misspelled
		}
	} else if suggest.Closest(tool, []string{"kubebuilder", "validation"}) == "" {
		return r.nameWithKubebuilderPrefix(tool, strings.TrimPrefix(tidy, tool)), WrongPrefix
	}
	return r.nameEndingIn(prefix, last)
}

// nameWithKubebuilderPrefix returns "kubebuilder" + tail if that is a marker's name, and otherwise "". Other tools reuse kubebuilder's
// names under their own prefix, so the tool name must look like an abbreviation, synonym or misspelling of kubebuilder.
func (r *Registry) nameWithKubebuilderPrefix(tool, tail string) string {
	name := "kubebuilder" + tail
	_, exists := slices.BinarySearch(r.names, name)
	tool = strings.ToLower(tool)
	isShortened := strings.HasPrefix(name, tool) || slices.Contains([]string{"kb", "crd", "controller-gen"}, tool)
	isGarbled := strings.Contains(tool, "build") || strings.HasPrefix(tool, "kub") && strings.Count(tail, ":") > 1
	if exists && (isShortened || isGarbled) {
		return name
	}
	return ""
}

// nameEndingIn returns the name in the registry that is closest to prefix:last. It matches the last part first, because
// that part is the most distinctive, and uses the prefix to choose among the matches.
func (r *Registry) nameEndingIn(prefix, last string) (string, Mistake) {
	onItems := suggest.Closest(prefix[strings.LastIndexByte(prefix, ':')+1:], []string{"items"}) != ""
	var names, endings []string
	for _, name := range r.names {
		if strings.Contains(name, ":"+itemsPrefix) == onItems && !strings.HasPrefix(name, "k8s:") && (prefix != "" || strings.Contains(name, ":validation:")) {
			names = append(names, name)
			endings = append(endings, name[strings.LastIndexByte(name, ':')+1:])
		}
	}
	limit := min(len(last)/4, 2)
	if prefix == "" {
		limit = 0
	}
	if short := strings.ToLower(last); prefix != "" && (short == "min" || short == "max") {
		last += "imum"
	}
	ending := suggest.ClosestWithin(last, endings, limit)
	if ending == "" {
		return "", ""
	}
	var matches []string
	for i, name := range names {
		if strings.EqualFold(endings[i], ending) {
			matches = append(matches, name)
		}
	}
	written := prefix + ":" + last
	name := suggest.ClosestWithin(written, matches, len(written)+len(matches[0]))
	if suggest.ClosestWithin(written, matches, 3) == "" {
		return name, WrongPrefix
	}
	return name, Misspelled
}

// belongsToOtherGenerator reports whether a name belongs to another of controller-gen's generators, to kubebuilder's scaffolding
// or to Kubernetes' own generators. Those names resemble CRD markers, but are not mistakes.
func belongsToOtherGenerator(name string) bool {
	parts := strings.Split(name, ":")
	switch {
	case parts[0] == "k8s", name == "enum", name == "immutable":
		return true
	case parts[0] == "kubebuilder" && len(parts) > 1:
		return slices.Contains([]string{"object", "rbac", "webhook", "webhookconfiguration", "ac", "scaffold", "docs-gen"}, parts[1])
	}
	return false
}

// InCRDNamespace reports whether a marker line starts with +kubebuilder: and belongs to none of the other generators. If
// the CRD generator does not know such a line, no tool reads it.
func InCRDNamespace(text string) bool {
	name := namePattern.FindString(text[1:])
	return strings.HasPrefix(name, "kubebuilder:") && !belongsToOtherGenerator(name)
}
