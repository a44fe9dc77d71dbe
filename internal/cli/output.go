package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// enumFlag is a flag that accepts one of the allowed values, ignoring case.
type enumFlag struct {
	value   string
	allowed []string
}

func (f *enumFlag) String() string { return f.value }
func (f *enumFlag) Type() string   { return strings.Join(f.allowed, "|") }

func (f *enumFlag) Set(value string) error {
	i := slices.IndexFunc(f.allowed, func(allowed string) bool { return strings.EqualFold(allowed, value) })
	if i < 0 {
		return errors.Errorf("the value must be one of %s", strings.Join(f.allowed, ", "))
	}
	f.value = f.allowed[i]
	return nil
}

func addEnumFlag(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) *enumFlag {
	flag := &enumFlag{allowed: allowed}
	cmd.Flags().VarP(flag, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return flag
}

// outputFormat is the -o flag.
type outputFormat struct{ flag *enumFlag }

func addOutputFlag(cmd *cobra.Command, extraFormats ...string) outputFormat {
	return outputFormat{addEnumFlag(cmd, "output", "o", "Print the output in this format", append([]string{"json", "yaml"}, extraFormats...)...)}
}

func (f outputFormat) isStructured() bool { return f.flag.value == "json" || f.flag.value == "yaml" }

// writeItems writes items as JSON or YAML under the key "items", so that other keys can be added later.
func writeItems[T any](w io.Writer, format outputFormat, items []T) error {
	return writeStructured(w, format, struct {
		Items []T `json:"items"`
	}{append([]T{}, items...)})
}

func writeStructured[T any](w io.Writer, format outputFormat, value T) error {
	text, err := json.MarshalIndent(value, "", "    ")
	text = append(text, '\n')
	if format.flag.value == "yaml" {
		text, err = yaml.Marshal(value)
	}
	if err == nil {
		_, err = w.Write(text)
	}
	return errors.Wrap(err, "failed to write the output")
}

// table aligns columns and colors whole rows.
type table struct {
	rows   []string
	colors []color
}

func (t *table) addRow(textColor color, cells ...string) {
	for i := range cells {
		cells[i] = escapeControlCharacters(cells[i])
	}
	t.rows, t.colors = append(t.rows, strings.Join(cells, "\t")), append(t.colors, textColor)
}

func (t *table) printTo(c *console) {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprint(aligned, strings.Join(t.rows, "\n")) // Writing to memory cannot fail.
	_ = aligned.Flush()
	for i, row := range strings.Split(text.String(), "\n") {
		c.printf(t.colors[i], "%s", strings.TrimRight(row, " "))
	}
}
