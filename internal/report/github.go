package report

import (
	"fmt"
	"io"
	"strings"
)

// writeGitHub writes workflow commands, which GitHub Actions shows as annotations.
func (r *Report) writeGitHub(w io.Writer, style WriteOptions) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	lines := r.newLineIndex()
	var out strings.Builder
	for _, f := range r.FindingsOnDisk() {
		text := append([]string{f.Message}, f.Explanation()...)
		for _, related := range f.Related {
			text = append(text, fmt.Sprintf("see: %s:%d: %s", style.Paths.RelativeToRoot(related.File), related.Line, related.Message))
		}
		start, end := lines.utf16Columns(f.Position)
		fmt.Fprintf(&out, "::%s file=%s,line=%d,col=%d,endColumn=%d,title=%s::%s\n", f.Severity,
			Printable(property.Replace(style.Paths.RelativeToRoot(f.File))), f.Line, start, end,
			property.Replace(f.Rule), Printable(message.Replace(strings.Join(text, "\n"))))
	}
	for _, part := range r.Parts {
		if part.Err != nil {
			fmt.Fprintf(&out, "::error title=%s could not be done::%s\n", part.Name, Printable(message.Replace(part.Err.Error())))
		}
	}
	fmt.Fprintln(&out, r.summaryLine())
	for _, line := range r.partLines(func(_, text string) string { return text }) {
		fmt.Fprintln(&out, line)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
