package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func manualPage(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(text)
}

// A reader finds a flag on the page of commands, or on a page that its command's row there links to.
func TestManualNamesEveryCommandAndFlag(t *testing.T) {
	index := manualPage(t, "cli.md")
	for _, c := range commands() {
		usage := strings.TrimSpace(c.name + " " + c.operands)
		row := regexp.MustCompile("(?m)^\\| `" + regexp.QuoteMeta(usage) + "` .*").FindString(index)
		assert.NotEmpty(t, row, "docs/cli.md has no row for %s", usage)
		text := index
		for _, link := range regexp.MustCompile(`\]\(([\w-]+\.md)`).FindAllStringSubmatch(row, -1) {
			text += manualPage(t, link[1])
		}
		flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
		c.define(flags)
		flags.VisitAll(func(f *pflag.Flag) {
			named := regexp.MustCompile("--" + f.Name + `[^\w-]`).MatchString(text)
			assert.True(t, named, "neither docs/cli.md nor the pages of %s name --%s", c.name, f.Name)
		})
	}
}

func TestManualNamesEveryFieldOfAResult(t *testing.T) {
	page := manualPage(t, "results.md")
	_, fields := runJSON(t, "", "run", "stencil", "--set", "tensor.shape=[64,64]")
	for name, value := range fields {
		assert.True(t, strings.Contains(page, "| `"+name+"`"), "docs/results.md has no row for %s", name)
		var inner map[string]any
		if name == "spec" || json.Unmarshal(value, &inner) != nil {
			continue
		}
		for field := range inner {
			assert.True(t, strings.Contains(page, "`"+field+"`"), "docs/results.md lacks %s.%s", name, field)
		}
	}
}
