package wire

import (
	"encoding/json"
	"regexp"
)

// Mask stands where a password was.
const Mask = "•"

// login matches the credentials of an address inside a JSON string. Only a password may hold a quote or a backslash.
var login = regexp.MustCompile(`://(?:[^/?#\s"\\:]|\\u[0-9a-f]{4})*(?::(?:[^/?#\s"\\]|\\["\\u])*)?@`)

// ForRecord is value as JSON that is fit to store: no address in it has credentials.
// A browser goes on showing them, as its page's address, long after the command that gave them.
func ForRecord(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil || !login.Match(data) {
		return data, err
	}
	return login.ReplaceAllLiteral(data, []byte("://"+Mask+"@")), nil
}
