# Korean: from news and blogs to learners' essays.
name: kgsd_ksl
large: {ud: UD_Korean-GSD, release: '2.5', name: kgsd}
small: {ud: UD_Korean-KSL, release: '2.15', name: ksl}
