package catalog

import (
	"regexp"
	"strings"
	"sync"

	"limbic/protocol/wire"
)

// OriginSuffix follows the name of a secret's variable in that of the variable that lists where it may be typed.
const OriginSuffix = "_ORIGIN"

// SecretValues returns what is secret among a caller's variables: all but their origins.
func SecretValues(variables map[string]string) (values []string) {
	for name, value := range variables {
		if !strings.HasSuffix(name, OriginSuffix) {
			values = append(values, value)
		}
	}
	return values
}

var vaultName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]{0,63}$`) })

// IsVaultName reports whether a secret in the vault may have this name. No variable's name is one,
// so a caller's own value never stands in for the vault's, or takes its binding away.
func IsVaultName(name string) bool {
	return !strings.HasPrefix(name, SecretPrefix) && vaultName().MatchString(name)
}

// checkSecret wants one source for the value of the secret verb.
func checkSecret(owner string, args map[string]any) error {
	if owner == "secret" && (args["secret"] == nil) == (args["env"] == nil) {
		return wire.Errorf(wire.BadRequest, "secret needs one of secret and env").
			Then("add secret=NAME for one in the vault, or env=%sNAME for a variable of the caller's", SecretPrefix)
	}
	return nil
}
