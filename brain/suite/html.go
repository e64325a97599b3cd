package suite

import (
	"bytes"
	_ "embed" // for the page
	"encoding/base64"
	"html/template"
	"net/http"
	"sync"
	"time"
)

// maxPictures is how many bytes of screenshots one page holds.
const maxPictures = 48 << 20

//go:embed report.html
var pageText string

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"plain": plain, "duration": duration,
		"json": func(value any) string { return plain(compact(value)) },
		"when": func(t time.Time) string { return t.Format("2 Jan 2006, 15:04:05 MST") },
	}).Parse(pageText))
})

// shown is an outcome as the page has it.
type shown struct {
	Outcome
	Picture template.URL
	Share   float64 // of the longest case's time, in percent
}

func (r *Report) html() ([]byte, error) {
	longest, room := 1.0, maxPictures
	for _, o := range r.Cases {
		longest = max(longest, o.TookMS)
	}
	rows := make([]shown, len(r.Cases))
	for i, o := range r.Cases {
		rows[i] = shown{Outcome: o, Share: float64(int(100 * o.TookMS / longest))}
		if e := o.Evidence; e != nil && e.picture != nil && len(e.picture) <= room {
			room -= len(e.picture)
			rows[i].Picture = template.URL("data:" + http.DetectContentType(e.picture) + ";base64," + base64.StdEncoding.EncodeToString(e.picture))
		}
	}
	var out bytes.Buffer
	err := page().Execute(&out, struct {
		*Report
		Rows []shown
	}{r, rows})
	return out.Bytes(), err
}
