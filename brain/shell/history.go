package shell

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"limbic/limb/host/statefile"
)

const (
	// HistoryFile is where a home keeps the shell's history.
	HistoryFile = "shell-history.json"

	historyVersion = 1
	maxHistory     = 500  // lines
	maxKeptLine    = 1024 // bytes
)

// history is what the arrow keys recall: the file's lines, and every line of this run.
// Only keep writes to the file.
type history struct {
	path  string // empty once the file has failed
	lines []string
}

type historyFile struct {
	Version int      `json:"version"`
	Lines   []string `json:"lines"`
}

// loadHistory gives a history that works in memory even if the file cannot be read.
func loadHistory(home string) (*history, error) {
	path := filepath.Join(home, HistoryFile)
	lines, err := readHistory(path)
	if err != nil {
		return &history{}, err
	}
	return &history{path, lines}, nil
}

func readHistory(path string) ([]string, error) {
	var file historyFile
	if err := statefile.Load(path, historyVersion, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return file.Lines, nil
}

func (h *history) Add(text string)    { h.lines = added(h.lines, text) }
func (h *history) Len() int           { return len(h.lines) }
func (h *history) At(back int) string { return h.lines[len(h.lines)-1-back] }

// keep reads the file afresh, since another shell may have added to it. It fails only once.
func (h *history) keep(text string) error {
	if h.path == "" || len(text) > maxKeptLine {
		return nil
	}
	lines, err := readHistory(h.path)
	if err == nil {
		err = statefile.Save(h.path, historyFile{historyVersion, added(lines, text)})
	}
	if err != nil {
		h.path = ""
	}
	return err
}

func added(lines []string, text string) []string {
	if text = strings.TrimSpace(text); text == "" {
		return lines
	}
	lines = append(slices.DeleteFunc(lines, func(old string) bool { return old == text }), text)
	return lines[max(0, len(lines)-maxHistory):]
}
