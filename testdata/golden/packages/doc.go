// Package packages is covered by the lines above its package clause.
//
//retry:for=*Service.*,Admin.* max=3 cap=1s
//retry:for=*Service.Get* max=5
//retry:for=*Service.* wrapper=limited*
//retry:for=Legacy*.* off
//freq:for=Order*.*,Product*.*,Admin.Put limit=40/1s
package packages
