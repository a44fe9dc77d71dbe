package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"
)

// result is one measured value.
type result struct {
	value float64
	// isLowerBound is true if the measurement timed out.
	isLowerBound bool
}

func (r result) String() string {
	text := fmt.Sprintf("%.3g", r.value)
	if r.value >= 100 {
		text = fmt.Sprintf("%.0f", r.value)
	}
	if r.isLowerBound {
		return "> " + text
	}
	return text
}

func compareResults(a, b result) int { return cmp.Compare(a.value, b.value) }

func computeMedian(results []result) result {
	sorted := slices.SortedFunc(slices.Values(results), compareResults)
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	return result{value: (low.value + high.value) / 2, isLowerBound: low.isLowerBound || high.isLowerBound}
}

// cell identifies a table cell by its row label and its column, which is the name of an implementation.
type cell struct{ row, column string }

// table collects the results of all runs and formats them as Markdown.
type table struct {
	// columns are the names of the implementations in display order. A column without results is omitted.
	columns []string
	// showRanges adds the minimum and the maximum to each cell.
	showRanges bool
	rows       []string
	// lastRow is the row that most recently received a result. A new row is inserted below it.
	lastRow  string
	results  map[cell][]result
	failures []string
}

func newTable(columns []string) *table {
	return &table{columns: columns, results: map[cell][]result{}}
}

func (t *table) addResult(row, column string, r result) {
	log.Printf("%s: %s: %s", column, row, r)
	if !slices.Contains(t.rows, row) {
		t.rows = slices.Insert(t.rows, slices.Index(t.rows, t.lastRow)+1, row)
	}
	t.lastRow = row
	t.results[cell{row, column}] = append(t.results[cell{row, column}], r)
}

func (t *table) addFailure(column string, err error) {
	log.Printf("%s: %v", column, err)
	t.failures = append(t.failures, fmt.Sprintf("%s failed: %v", column, err))
}

// listColumnsWithResults returns the columns that have a result in at least one of rows.
func (t *table) listColumnsWithResults(rows ...string) []string {
	return slices.DeleteFunc(slices.Clone(t.columns), func(column string) bool {
		return !slices.ContainsFunc(rows, func(row string) bool { return len(t.results[cell{row, column}]) > 0 })
	})
}

// formatCell returns the median of the results in c, their range if t.showRanges is set, and the ratio of the median
// to that of the row's reference cell.
func (t *table) formatCell(c cell) string {
	results := t.results[c]
	if len(results) == 0 {
		return ""
	}
	median := computeMedian(results)
	text := median.String()
	if t.showRanges {
		text += fmt.Sprintf(" [%s, %s]", slices.MinFunc(results, compareResults), slices.MaxFunc(results, compareResults))
	}
	if referenceCell, found := t.findReferenceCell(c.row); found && referenceCell != c {
		if reference := computeMedian(t.results[referenceCell]); reference.value > 0 && !reference.isLowerBound {
			text += fmt.Sprintf(" (%s×)", result{value: median.value / reference.value, isLowerBound: median.isLowerBound})
		}
	}
	return text
}

// findReferenceCell returns the cell that the ratios in row are relative to: that of the ResourceSet controller, or
// that of the CLI if the controller has no result in row.
func (t *table) findReferenceCell(row string) (reference cell, found bool) {
	for _, column := range []string{implResourceSet, implCLI} {
		if len(t.results[cell{row, column}]) > 0 {
			return cell{row, column}, true
		}
	}
	return cell{}, false
}

func (t *table) String() string {
	columns := t.listColumnsWithResults(t.rows...)
	var text strings.Builder
	fmt.Fprintf(&text, "| | %s |\n|---|%s\n", strings.Join(columns, " | "), strings.Repeat("--:|", len(columns)))
	for _, row := range t.rows {
		fmt.Fprintf(&text, "| %s |", row)
		for _, column := range columns {
			fmt.Fprintf(&text, " %s |", t.formatCell(cell{row, column}))
		}
		text.WriteString("\n")
	}
	for _, failure := range t.failures {
		fmt.Fprintf(&text, "\n%s\n", failure)
	}
	return text.String()
}
