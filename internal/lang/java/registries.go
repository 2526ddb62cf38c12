package java

import (
	"encoding/xml"
	"net/url"
	"os"
	"strings"

	"hydranet/internal/lang"
)

type mirror struct {
	XMLName  xml.Name `xml:"mirror"`
	ID       string   `xml:"id"`
	MirrorOf string   `xml:"mirrorOf"`
	URL      string   `xml:"url"`
}

// userMirrors returns the mirrors in the user's settings for Maven, without passwords, as elements of other settings.
func userMirrors() string {
	var settings struct {
		Mirrors []mirror `xml:"mirrors>mirror"`
	}
	text, _ := os.ReadFile(lang.InHome(".m2/settings.xml"))
	readXML(string(text), &settings)
	var elements []byte
	for _, m := range settings.Mirrors {
		if address, err := url.Parse(strings.TrimSpace(m.URL)); err == nil {
			address.User = nil
			m.URL = address.String()
			element, _ := xml.Marshal(m)
			elements = append(elements, element...)
		}
	}
	return string(elements)
}

// Downloads implements lang.Toolchain.
func (Language) Downloads() lang.Downloads {
	return lang.Downloads{
		Script:          "[ ! -f " + networkOptions + " ] || . " + networkOptions + "\n",
		Registries:      lang.Addresses(strings.NewReplacer("<", " ", ">", " ").Replace(userMirrors())),
		CredentialFiles: []string{".m2/settings.xml"},
	}
}
