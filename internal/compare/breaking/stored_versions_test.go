package breaking

import (
	"strings"
	"testing"
)

func TestARemovedVersionAndItsHistory(t *testing.T) {
	t.Parallel()
	once, never, unknown := StorageHistory{StoredAt: "commit abc"}, StorageHistory{WasNeverStored: true}, StorageHistory{}
	for name, c := range map[string]struct {
		flags     string
		history   StorageHistory
		inCluster []string
		// want has the rule, or "note", and then what the text says about status.storedVersions.
		want string
	}{
		"served, once stored":          {served, once, nil, "version-removed: steps"},
		"served, never stored":         {served, never, nil, "version-removed: nothing"},
		"served, unknown":              {served, unknown, nil, "version-removed: risk"},
		"unserved, once stored":        {"served: false", once, nil, "stored-version-removed: steps"},
		"unserved, never stored":       {"served: false", never, nil, ""},
		"unserved, unknown":            {"served: false", unknown, nil, "note: risk"},
		"the cluster has migrated":     {served, unknown, []string{"v1"}, "version-removed: nothing"},
		"the cluster has not migrated": {served, unknown, []string{"v1", "v2"}, "stored-version-removed: steps"},
	} {
		old, now := crdWith(t, "", versionWith("v1", stored, text), versionWith("v2", c.flags, text)), crdWith(t, "", versionWith("v1", stored, text))
		old.Status.StoredVersions = c.inCluster
		changes, err := Compare(t.Context(), []Pair{{Old: old, New: now, StorageHistory: func(string) StorageHistory { return c.history }}}, Markers)
		if err != nil {
			t.Fatal(err)
		}
		var outcomes []string
		for _, change := range changes {
			rule, said := string(change.Reason), "nothing"
			if change.IsOnlyNote {
				rule = "note"
			}
			if strings.Contains(change.Hint, `kubectl patch crd widgets.example.com --subresource=status --type=merge -p '{"status":{"storedVersions":["v1"]}}'`) {
				said = "steps"
			} else if strings.Contains(change.What+change.Hint, "storedVersions") {
				said = "risk"
			}
			outcomes = append(outcomes, rule+": "+said)
		}
		if got := strings.Join(outcomes, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
