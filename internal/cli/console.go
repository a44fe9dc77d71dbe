package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// color is the parameter of an ANSI Select Graphic Rendition sequence.
type color string

const (
	plain  color = ""
	bold   color = "1"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

// console writes human-readable lines. It uses color and shows progress only on a terminal. It is safe for concurrent use.
type console struct {
	writer io.Writer
	// width is 0 unless the writer is a terminal.
	width    int
	useColor bool

	mu              sync.Mutex
	progressVisible bool
}

func newConsole(writer io.Writer) *console {
	c := &console{writer: writer}
	if file, ok := writer.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		width, _, _ := term.GetSize(int(file.Fd()))
		c.width, c.useColor = cmp.Or(max(width, 0), 80), os.Getenv("NO_COLOR") == ""
	}
	return c
}

// printf writes one line.
func (c *console) printf(textColor color, format string, args ...any) {
	line := escapeControlCharacters(fmt.Sprintf(format, args...))
	if c.useColor && textColor != plain {
		line = "\x1b[" + string(textColor) + "m" + line + "\x1b[0m"
	}
	c.writeText(line+"\n", false)
}

// showProgressf shows a progress line until the next write. An empty line clears it.
func (c *console) showProgressf(format string, args ...any) {
	if c.width > 0 {
		line := escapeControlCharacters(fmt.Sprintf(format, args...))
		c.writeText(fmt.Sprintf("%.*s", c.width-1, line), line != "")
	}
}

// clearScreen clears the terminal, or writes an empty line if the writer is not a terminal.
func (c *console) clearScreen() {
	if c.width > 0 {
		c.writeText("\x1b[H\x1b[2J", false)
	} else {
		c.writeText("\n", false)
	}
}

func (c *console) writeText(text string, isProgress bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progressVisible {
		text = "\r\x1b[K" + text
	}
	c.progressVisible = isProgress
	_, _ = io.WriteString(c.writer, text) // There is no other stream on which to report a write error.
}

// escapeControlCharacters escapes the non-graphic characters in text, so that a name or a message from a cluster
// cannot inject terminal escape sequences.
func escapeControlCharacters(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// formatCount returns n followed by the singular or plural of noun.
func formatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// summarizeNames joins names with commas. It abbreviates a long list to its first names and a count of the rest.
func summarizeNames(names []string) string {
	const maxNames = 3
	if len(names) <= maxNames+1 {
		return strings.Join(names, ",")
	}
	return fmt.Sprintf("%s +%d more", strings.Join(names[:maxNames], ","), len(names)-maxNames)
}
