// Command toolpath prints the path of each pinned tool in its arguments. It first builds a tool that is not cached.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

func main() {
	for _, name := range os.Args[1:] {
		path, err := tools.Tool(name).Path(context.Background())
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}
