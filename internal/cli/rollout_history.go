package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capi-resourceset/resourceset/internal/rollout"
)

// historyEntry is an item in the output of rollout history.
type historyEntry struct {
	rollout.Revision
	Current  bool `json:"current,omitempty"`
	Target   bool `json:"target,omitempty"`
	LastGood bool `json:"lastGood,omitempty"`
}

func (e historyEntry) formatNotes() string {
	var notes []string
	for note, applies := range map[string]bool{"current sources": e.Current, "target": e.Target, "last good": e.LastGood} {
		if applies {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes)
	return strings.Join(notes, ", ")
}

func (a *app) newRolloutHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history SET",
		Short: "List the stored revisions of a set, oldest first",
		Example: a.formatExamples(
			"# List the revisions of a set",
			"$ rollout history calico"),
		Args: requireOneArg,
	}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, s, err := a.connectAndGetRollout(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		var entries []historyEntry
		var t table
		t.addRow(bold, "REVISION", "CREATED", "OUTCOME", "NOTES")
		for _, r := range s.state.History {
			r.Digest = "" // It could confirm a guess of a Secret.
			entry := historyEntry{r, r.Name == s.currentRevision, r.Name == s.state.Target, r.Name == s.state.LastGood}
			entries = append(entries, entry)
			t.addRow(plain, r.Name, r.Created.Format(time.RFC3339), string(r.LastPhase), entry.formatNotes())
		}
		if output.isStructured() {
			return writeItems(a.streams.Out, output, entries)
		}
		t.printTo(a.out)
		return nil
	}
	return cmd
}
