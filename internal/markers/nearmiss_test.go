package markers

import "testing"

func newRegistry(tb testing.TB) *Registry {
	tb.Helper()
	registry, err := NewRegistry()
	if err != nil {
		tb.Fatal(err)
	}
	return registry
}

func TestNearMiss(t *testing.T) {
	t.Parallel()
	const maxLength = "+kubebuilder:validation:MaxLength=3"
	registry := newRegistry(t)
	for written, want := range map[string]string{
		"+kubebuilder:validation:MaxLenght=3":                   maxLength,
		"+kubebuilder:validation:maxLength=3":                   maxLength,
		"+kubebuilder:MaxLength=3":                              maxLength,
		"+kubebuilder:validation:MaxLength: 3":                  maxLength,
		"+kubebuilder:validation:MaxLength =3":                  maxLength,
		"+ kubebuilder:validation:MaxLength=3":                  maxLength,
		"kubebuilder:validation:MaxLength=3":                    maxLength,
		"+kubebuilder:validation:Min=3":                         "+kubebuilder:validation:Minimum=3",
		"+optional.":                                            "+optional",
		"+optional // why":                                      "+optional",
		"+kubebuilder:scaffold:imports":                         "",
		"+kubebuilder:rbac:groups=a,verbs=get":                  "",
		"+operator-sdk:csv:customresourcedefinitions:type=spec": "",
		"+patchStrategy=merge":                                  "",
		"+genclient":                                            "",
		"optional":                                              "",
		"required fields are listed below":                      "",
		"+1 for each replica":                                   "",
	} {
		if got, _ := registry.NearMiss(written); got.Meant != want {
			t.Errorf("%q: got %q, want %q", written, got.Meant, want)
		}
	}
}

func FuzzNearMiss(f *testing.F) {
	registry := newRegistry(f)
	f.Add("+kubebuilder:validation:maxLength: 3 // why")
	f.Add("listtype = map.")
	f.Fuzz(func(t *testing.T, text string) {
		if miss, ok := registry.NearMiss(text); ok && miss.Meant != "" && len(registry.Targets(miss.Meant)) == 0 {
			t.Errorf("%q is said to mean %q, which the generator does not know", text, miss.Meant)
		}
	})
}
