package jsontag

import (
	"fmt"
	"testing"
)

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`json:"size,omitempty,string"`: `true "size" true "size,string"`,
		`yaml:"a" json:",omitzero"`:    `true "" true ",omitzero"`,
		`json:"size, omitempty"`:       `true "size" false "size, omitempty"`,
		`json:""`:                      `true "" false ""`,
		`yaml:a json:"size"`:           `false "" false ""`,
	} {
		tag := Parse(text)
		if got := fmt.Sprintf("%v %q %v %q", tag.Present, tag.Name, tag.OmitsEmptyOrZero(), tag.Without("omitempty")); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
