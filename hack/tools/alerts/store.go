package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
)

// seriesStore is an in-memory replacement for the TSDB. Its key is the labels of a series, as text.
type seriesStore map[string]*promql.Series

func loadScrapes(scrapes []scrape) (store seriesStore, minuteCount int, err error) {
	store = seriesStore{}
	for i, s := range scrapes {
		for range s.Minutes {
			if err := store.appendScrape(s.Metrics, convertMinuteToTime(minuteCount).UnixMilli()); err != nil {
				return nil, 0, fmt.Errorf("failed to parse scrape %d: %w", i, err)
			}
			minuteCount++
		}
	}
	return store, minuteCount, nil
}

// appendScrape adds the samples in metrics at timestamp. It marks every other series as stale, as Prometheus does.
func (s seriesStore) appendScrape(metrics string, timestamp int64) error {
	for _, series := range s {
		series.Floats = append(series.Floats, promql.FPoint{T: timestamp, F: math.Float64frombits(value.StaleNaN)})
	}
	parser := textparse.NewPromParser([]byte(metrics), labels.NewSymbolTable(), false)
	for {
		switch entry, err := parser.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry == textparse.EntrySeries:
			var seriesLabels labels.Labels
			parser.Labels(&seriesLabels)
			_, _, sample := parser.Series()
			key := seriesLabels.String()
			if s[key] == nil {
				s[key] = &promql.Series{Metric: seriesLabels, Floats: []promql.FPoint{{T: timestamp}}}
			}
			s[key].Floats[len(s[key].Floats)-1].F = sample
		}
	}
}

func (s seriesStore) newQueryable() storage.Queryable {
	return &storage.MockQueryable{MockQuerier: &storage.MockQuerier{SelectMockFunction: s.selectSeries}}
}

func (s seriesStore) selectSeries(_ bool, _ *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	set := &seriesSet{}
	for _, series := range s {
		if !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches(series.Metric.Get(m.Name)) }) {
			set.series = append(set.series, promql.NewStorageSeries(*series))
		}
	}
	return set
}

// seriesSet implements storage.SeriesSet for a slice.
type seriesSet struct {
	series    []storage.Series
	nextIndex int
}

func (s *seriesSet) Next() bool {
	s.nextIndex++
	return s.nextIndex <= len(s.series)
}

func (s *seriesSet) At() storage.Series              { return s.series[s.nextIndex-1] }
func (*seriesSet) Err() error                        { return nil }
func (*seriesSet) Warnings() annotations.Annotations { return nil }
