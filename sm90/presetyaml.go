package sm90

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// loadPresetYAML decodes a preset file. As in a spec, a non-breaking space is a space and a number may be quoted.
func loadPresetYAML(data []byte, f *presetFile) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return fmt.Errorf("%w; save the file as UTF-8", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data))
	var document yaml.Node
	err = yaml.Unmarshal([]byte(text), &document)
	if err == nil {
		if document.IsZero() {
			return errors.New("the file is empty; the least is `base: h100-sxm`")
		}
		unquote(&document)
		err = document.Load(f, yaml.WithKnownFields())
	}
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		return presetError(e, strings.Split(text, "\n"))
	}
	return err
}

// unquote lets each scalar's text decide its type.
func unquote(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		n.Style, n.Tag = 0, ""
	}
	for _, child := range n.Content {
		unquote(child)
	}
}

// presetError gives the YAML library's complaint in the user's terms.
func presetError(e *yaml.LoadError, lines []string) error {
	source, cause := lines[min(max(e.Mark.Line, 1), len(lines))-1], e.Message
	switch unknown := regexp.MustCompile(`^field (.*) not found`).FindStringSubmatch(cause); {
	case unknown != nil:
		cause = "unknown key " + unknown[1] + "; keys are lower case, and `hopsim gpus h100-sxm` lists them"
	case strings.HasPrefix(source, "```"):
		cause = "remove the Markdown code fence"
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t"):
		cause = "indent with spaces, not tabs"
	}
	return fmt.Errorf("line %d: %s", e.Mark.Line, cause)
}
