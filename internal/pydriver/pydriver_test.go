package pydriver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/pydriver"
)

// python runs a program with Files first on PYTHONPATH and the given modules after it. The tests that need a GPU are
// those of hopsim exec.
func python(t *testing.T, modules map[string]string, program string) string {
	t.Helper()
	interpreter, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not on the PATH")
	}
	ours, theirs := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(ours, pydriver.Files()))
	for name, source := range modules {
		require.NoError(t, os.WriteFile(filepath.Join(theirs, name+".py"), []byte(source), 0o666))
	}
	command := exec.CommandContext(t.Context(), interpreter, "-c", program)
	command.Env = append(os.Environ(), "PYTHONPATH="+ours+string(os.PathListSeparator)+theirs)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func TestStartingPythonLoadsNothingElse(t *testing.T) {
	const program = `
import importlib.util, sys
importlib.util.find_spec("torch")
print(sorted({"sitecustomize", "_hopsim", "ctypes", "torch", "triton"} & set(sys.modules)))`
	assert.Equal(t, "['sitecustomize']", python(t, map[string]string{"torch": ""}, program))
}

func TestAHiddenSitecustomizeStillRuns(t *testing.T) {
	modules := map[string]string{"sitecustomize": "print('ran'); answer = 42"}
	assert.Equal(t, "ran\n42", python(t, modules, "import sitecustomize; print(sitecustomize.answer)"))
}
