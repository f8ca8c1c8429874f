# Portuguese: from news to tweets about shares.
name: porttinari_dantestocks
large: {ud: UD_Portuguese-Porttinari, release: '2.15', name: porttinari}
small: {ud: UD_Portuguese-DANTEStocks, release: '2.15', name: dantestocks}
