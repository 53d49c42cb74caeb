package checks

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const root = "../../.."

// files returns the text of each file with the given extension, by its path from the root.
func files(t *testing.T, extension string) map[string]string {
	found, repository := map[string]string{}, os.DirFS(root)
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git":
			return fs.SkipDir
		case path.Ext(name) == extension:
			text, err := fs.ReadFile(repository, name)
			found[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
			return err
		}
		return nil
	}))
	require.NotEmpty(t, found)
	return found
}
