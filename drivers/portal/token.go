package portal

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"limbic/protocol/wire"
)

const (
	tokenFile    = "portal.json"
	tokenVersion = 1
)

type storedToken struct {
	Version int    `json:"version"`
	Token   string `json:"restore_token"`
}

// takeToken returns the token that stands for an earlier consent, and forgets
// it, since it is good for one use. A damaged file costs one more dialog.
func takeToken(stateDir string) (string, error) {
	if stateDir == "" {
		return "", nil
	}
	path := filepath.Join(stateDir, tokenFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var stored storedToken
	_ = json.Unmarshal(data, &stored)
	if stored.Version > tokenVersion {
		return "", wire.Errorf(wire.Unsupported, "%s has version %d, and this limb reads version %d", path, stored.Version, tokenVersion).
			Then("update the limb, or delete the file and give consent again")
	}
	if err == nil {
		err = os.Remove(path)
	}
	return stored.Token, tokenError(err)
}

func saveToken(stateDir, token string) error {
	if stateDir == "" || token == "" {
		return nil
	}
	data, err := json.Marshal(storedToken{tokenVersion, token})
	return tokenError(cmp.Or(err, os.MkdirAll(stateDir, 0o700), os.WriteFile(filepath.Join(stateDir, tokenFile), data, 0o600)))
}

func tokenError(err error) error {
	if err == nil {
		return nil
	}
	return wire.Errorf(wire.Internal, "cannot keep the desktop's consent: %v", err).Then("make the limb's folder writable, then repeat")
}
