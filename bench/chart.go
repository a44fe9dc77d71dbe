package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's dimensions, in pixels.
const (
	chartWidth       = 720
	chartBarOffset   = 130
	chartLineHeight  = 20
	chartDecadeWidth = 125
)

// chartMinSeconds is the start of the chart's logarithmic axis.
const chartMinSeconds = 0.01

// renderChart returns an SVG bar chart of the rows that are in seconds and have at least two implementations.
func (t *table) renderChart(title string) []byte {
	colors := map[string]string{implResourceSet: "#0b7285", implBaseline: "#ced4da"}
	var body bytes.Buffer
	y := 24
	writeText := func(x int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	writeText(12, `fill="#495057"`, title)
	for _, row := range t.rows {
		label, isSeconds := strings.CutSuffix(row, ", s")
		columns := t.listColumnsWithResults(row)
		if !isSeconds || len(columns) < 2 {
			continue
		}
		y += chartLineHeight + 12
		writeText(12, `font-weight="bold"`, label)
		for _, column := range columns {
			y += chartLineHeight
			median := computeMedian(t.results[cell{row, column}])
			barWidth := max(1, int(chartDecadeWidth*math.Log10(median.value/chartMinSeconds)))
			writeText(chartBarOffset-8, `text-anchor="end"`, column)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"15\" fill=\"%s\"/>\n",
				chartBarOffset, y-12, barWidth, cmp.Or(colors[column], "#868e96"))
			writeText(chartBarOffset+barWidth+6, "", median.String())
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, chartWidth, y+chartLineHeight, body.Bytes())
}
