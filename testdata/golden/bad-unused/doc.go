//retry:for=Legacy.* max=3
//freq:for=Legacy.* limit=1/1s key=nothing
//retry:for=Legacy.* off
//freq:for=Legacy.* off
package unused

type Legacy interface{ Get() error }
